{
  const { ndsi, bare, snow } = JSON.parse(document.getElementById("counts").textContent);
  const byId = id => document.getElementById(id);
  const from = (counts, cut) => counts.reduce((sum, n, k) => sum + (ndsi[k] >= cut ? n : 0), 0);
  const snowTotal = from(snow, 0), bareTotal = from(bare, 0);
  const add = (svg, tag, attributes, text = "") => {
    const node = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return node;
  };
  const label = (svg, x, y, text, anchor = "middle") => add(svg, "text", { x, y, "text-anchor": anchor }, text);

  // Snow labels rise from the middle line and bare ones hang from it.
  const histogram = byId("histogram"), across = value => 12 + 3.1 * value, bars = [];
  const binned = counts => counts.reduce((bins, n, k) => (bins[Math.floor(ndsi[k])] += n, bins), Array(101).fill(0));
  const sides = [[binned(snow), -1, "#0072b2"], [binned(bare), 1, "#e69f00"]];
  // NDSI 0 dwarfs every other value, so its bar is cut short and numbered.
  const tallest = Math.max(1, ...sides.flatMap(([bins]) => bins.slice(1)));
  for (const [bins, side, fill] of sides) {
    bins.forEach((n, value) => {
      if (!n) return;
      const height = Math.max(1, 88 * Math.min(n / tallest, 1));
      const box = { x: across(value), y: side < 0 ? 110 - height : 110, width: 3.1, height, fill };
      bars.push([add(histogram, "rect", box), value, side]);
      if (n > tallest) label(histogram, across(2), 114 + side * 78, `${n.toLocaleString("en")} at 0`, "start");
    });
  }
  label(histogram, 12, 13, "Labelled snow", "start");
  label(histogram, 325, 200, "Labelled bare", "end");
  for (let value = 0; value <= 100; value += 20) label(histogram, across(value), 224, value);
  label(histogram, 170, 244, "NDSI (pale bars are errors)");
  const line = add(histogram, "line", { id: "line", y1: 18, y2: 210, stroke: "#222", "stroke-width": 1.5 });

  const curve = byId("curve"), right = rate => 46 + 200 * rate, up = rate => 208 - 200 * rate;
  add(curve, "path", { d: "M46 8V208H246M46 208L246 8", fill: "none", stroke: "#aab" });
  const points = [...ndsi, 101].map(cut => `${right(from(bare, cut) / bareTotal)},${up(from(snow, cut) / snowTotal)}`);
  add(curve, "polyline", { points: points.join(" "), fill: "none", stroke: "#0072b2", "stroke-width": 2 });
  for (const rate of [0, 0.5, 1]) {
    label(curve, right(rate), 224, rate);
    label(curve, 40, up(rate) + 4, rate, "end");
  }
  label(curve, 146, 244, "False-positive rate");
  label(curve, -108, 12, "True-positive rate").setAttribute("transform", "rotate(-90)");
  const point = add(curve, "circle", { id: "point", r: 6, fill: "#e69f00", stroke: "#222" });

  const update = () => {
    const cut = Number(byId("slider").value), tp = from(snow, cut), fp = from(bare, cut);
    const cells = { tp, fp, fn: snowTotal - tp, tn: bareTotal - fp };
    for (const [id, n] of Object.entries(cells)) byId(id).textContent = n.toLocaleString("en");
    const percent = share => `${(100 * share).toFixed(1)}%`;
    byId("cut").textContent = cut;
    byId("rates").textContent = `Accuracy ${percent((tp + cells.tn) / (snowTotal + bareTotal))}, `
      + `sensitivity ${percent(tp / snowTotal)}, specificity ${percent(cells.tn / bareTotal)}.`;
    for (const end of ["x1", "x2"]) line.setAttribute(end, across(cut));
    point.setAttribute("cx", right(fp / bareTotal));
    point.setAttribute("cy", up(tp / snowTotal));
    for (const [bar, value, side] of bars) bar.setAttribute("opacity", (value >= cut) === (side < 0) ? 1 : 0.35);
  };
  byId("slider").addEventListener("input", update);
  byId("explorer").hidden = false;
  update();
}
