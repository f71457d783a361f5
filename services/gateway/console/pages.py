"""The console's page and its assets. They hold no data, so they need no token."""

from functools import partial
from pathlib import Path

from aiohttp import web

_STATIC = Path(__file__).with_name("static")


def page_routes() -> list[web.RouteDef]:
    files = {
        f"/static/{file.relative_to(_STATIC).as_posix()}": file for file in _STATIC.rglob("*.*")
    }
    files["/"] = files.pop("/static/index.html")
    return [web.get(path, partial(_send, file)) for path, file in files.items()]


async def _send(file: Path, _: web.Request) -> web.FileResponse:
    # Checked on each visit, so that an upgrade never mixes old scripts with new.
    return web.FileResponse(file, headers={"Cache-Control": "no-cache"})
