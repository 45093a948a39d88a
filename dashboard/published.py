"""What pages have offered to browsers. Addresses carry an id and never a path, so nothing else can be fetched."""

import hashlib
import secrets
from threading import Lock
from typing import Generic, TypeVar

from cachetools import LRUCache
from starlette.exceptions import HTTPException
from starlette.requests import Request

from popengine.messages import _

T = TypeVar("T")


class Published(Generic[T]):
    """The most recently used items of one kind."""

    def __init__(self, size: int) -> None:
        self._items: LRUCache[str, T] = LRUCache(size)
        self._salt = secrets.token_bytes()
        self._lock = Lock()

    def add(self, item: T, *identity: object) -> str:
        """The item's id, which stays the same for the same identity so that browsers can keep their copy."""
        key = hashlib.sha256(self._salt + repr(identity).encode()).hexdigest()[:32]
        with self._lock:
            self._items[key] = item
        return key

    def find(self, request: Request) -> T:
        with self._lock:
            item = self._items.get(request.path_params["id"])
        if item is None:
            raise HTTPException(404, _("This link has expired. Reload the page that it came from."))
        return item

    def take(self, request: Request) -> T:
        """An item that can be fetched only once."""
        item = self.find(request)
        with self._lock:
            self._items.pop(request.path_params["id"], None)
        return item
