{
  const byId = id => document.getElementById(id);
  const frames = JSON.parse(byId("frames").textContent), slider = byId("day"), curve = byId("day-curve");
  const show = () => {
    const [date, text, pictures] = frames[slider.value];
    byId("day-date").textContent = date;
    byId("day-text").textContent = text;
    slider.setAttribute("aria-valuetext", date);
    document.querySelectorAll(".day-maps img").forEach((image, n) => image.src = pictures[n]);
    for (const end of ["x1", "x2"]) byId("day-line").setAttribute(end, slider.value);
  };
  const follow = event => {
    if (!event.buttons) return;
    const box = curve.getBoundingClientRect();
    slider.value = Math.round(slider.max * (event.clientX - box.left) / box.width);
    show();
  };
  slider.addEventListener("input", show);
  curve.addEventListener("pointerdown", follow);
  curve.addEventListener("pointermove", follow);
  curve.addEventListener("click", () => slider.focus());
  slider.hidden = false;
  show();
}
