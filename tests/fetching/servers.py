"""Loopback servers that stand in for Planetary Computer's search, tokens and storage."""

import json
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import rasterio.shutil
from rasterio.io import MemoryFile

from snowmap.rasters.grid import tile_grid
from snowmap.rasters.names import date_in, tile_in
from tests.helpers import SPHERE

SNOW, QA = "NDSI_Snow_Cover", "NDSI_Snow_Cover_Basic_QA"
STAC = "https://api.stacspec.org/v1.0.0"


def serve(answer):
    """`answer` takes the path, headers and body, and gives the status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self.path, self.headers, sent)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_POST = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
    http.request_queue_size, http.handle_error = 64, lambda *_: None
    http.server_bind()
    http.server_activate()
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    return http


def cog(values, tile="h18v02", **options):
    """As GDAL's COG driver writes it, with overviews that blend cloud and ground."""
    transform = tile_grid(int(tile[1:3]), int(tile[4:]), len(values)).transform
    with MemoryFile() as plain, MemoryFile() as packed:
        with plain.open("GTiff", *values.shape, 1, SPHERE, transform, "uint8", 255) as file:
            file.write(values, 1)
            file.update_tags(NOTES="as long as a granule's metadata " * 300)
        options = {"compress": "deflate", "level": 1, "resampling": "average"} | options
        rasterio.shutil.copy(plain.name, packed.name, "COG", **options)
        return packed.read()


def as_json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


class Planetary:
    def __init__(self, page_size=2, delay=0):
        self.items, self.files, self.requests, self.sent = [], {}, [], []
        self.faults = {"search": [], "token": [], "blob": []}
        self.page_size, self.delay, self.tokens, self.needs_token = page_size, delay, 0, False
        self.before_blob = lambda name: None
        self.api, self.storage = serve(self._api), serve(self._blob)
        self.url = f"http://127.0.0.1:{self.api.server_port}"

    def close(self):
        for server in (self.api, self.storage):
            server.shutdown()
            server.server_close()

    def offer(self, stem, layers, item=None):
        folder = f"http://127.0.0.1:{self.storage.server_port}/modis-061-cogs"
        self.files |= {f"{stem}_{layer}.tif": data for layer, data in layers.items()}
        tile, day = tile_in(stem), date_in(stem)
        properties = {
            "datetime": None,
            "start_datetime": f"{day}T00:00:00Z",
            "platform": "",
            "modis:horizontal-tile": int(tile[1:3]),
            "modis:vertical-tile": int(tile[4:]),
        }
        item = item or {"type": "Feature", "id": stem[:-14], "properties": properties}
        names = {*layers, *item.get("assets", ())}
        assets = {layer: {"href": f"{folder}/{stem}_{layer}.tif"} for layer in names}
        self.items.append(item | {"assets": assets})

    def _fault(self, kind):
        return self.faults[kind].pop(0) if self.faults[kind] else None

    def _api(self, path, headers, body):
        self.requests.append(path + body.decode() + headers.get("Authorization", ""))
        time.sleep(self.delay)
        if path == "/":
            search = {"rel": "search", "href": f"{self.url}/search", "method": "POST"}
            search["type"] = "application/geo+json"
            return as_json(
                {"type": "Catalog", "stac_version": "1.0.0", "id": "loopback", "description": "-"}
                | {"conformsTo": [f"{STAC}/item-search", f"{STAC}/item-search#query"]}
                | {"links": [search]}
            )
        fault = self._fault("search" if path == "/search" else "token")
        if fault == "stall":
            time.sleep(1.5)
        elif fault:
            return (200, {}, b"<html>") if fault == "no JSON" else (fault, {"Retry-After": 0}, b"")
        if path == "/search":
            return as_json(self._page(json.loads(body)))
        self.tokens += 1
        expiry = datetime.now(UTC) + timedelta(minutes=45)
        return as_json({"msft:expiry": expiry.isoformat(), "token": f"sig=secret{self.tokens}"})

    def _page(self, query):
        assert query["collections"] == ["modis-10A1-061"]
        start, end = query.get("datetime", "0/9").split("/")
        found = [
            item
            for item in self.items
            if start <= item["properties"]["start_datetime"] <= end
            and all(item["properties"][k] == v["eq"] for k, v in query.get("query", {}).items())
        ]
        first = query.get("token", 0)
        last = first + min(self.page_size, query.get("limit", 250))
        link = {"rel": "next", "href": f"{self.url}/search", "method": "POST"}
        links = [link | {"body": query | {"token": last}}] if last < len(found) else []
        return {"type": "FeatureCollection", "features": found[first:last], "links": links}

    def _blob(self, path, headers, _):
        name, query = urlsplit(path).path.rpartition("/")[2], parse_qs(urlsplit(path).query)
        self.before_blob(name)
        time.sleep(self.delay)
        data, asked = self.files[name], re.fullmatch(r"bytes=(\d+)-(\d+)", headers["Range"] or "")
        start, stop = (
            (int(asked[1]), min(int(asked[2]) + 1, len(data))) if asked else (0, len(data))
        )
        fault = self._fault("blob") if start > 20_000 or "page" in self.faults["blob"] else None
        if fault == "expire":
            self.tokens += 1
        if self.needs_token and query.get("sig") != [f"secret{self.tokens}"]:
            return 403, {}, b"<Error><Code>AuthenticationFailed</Code></Error>"
        body, place = data[start:stop], {"Content-Range": f"bytes {start}-{stop - 1}/{len(data)}"}
        answer = {
            "busy": (503, {}, b"<Error><Code>ServerBusy</Code></Error>"),
            "gone": (404, {}, b""),
            "page": (200, {}, b"<html>Sign in to the guest network</html>"),
            "cut off": (206, place | {"Content-Length": len(body)}, body[:100]),
            "short": (206, place, body[:-100]),
            "hole": (206, place, body[:500] + bytes(100) + body[600:]),
            "whole": (200, {}, data),
            "elsewhere": (206, {"Content-Range": f"bytes 0-{len(body) - 1}/{len(data)}"}, body),
        }.get(fault if asked else "whole", (206, place, body))
        self.sent.append((name, start, len(answer[2])))
        return answer
