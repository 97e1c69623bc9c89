"""A resizable window that shows pages. Only pygame's display is started, never its sound."""

import os
import sys

import pygame

from attention_env.drawing.canvas import Canvas
from attention_env.drawing.page import draw, natural_size
from attention_env.drawing.snapshot import Page

_SMALLEST = (320, 240)


def has_display() -> bool:
    """SDL falls back on a driver that shows nothing, which counts only if the user asked for it."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"} & os.environ.keys():
        return False  # SDL's own search would print errors
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would turn SIGTERM into an event
    try:
        pygame.display.init()
    except pygame.error:
        return False
    driver = pygame.display.get_driver()
    return driver not in ("dummy", "offscreen") or driver == os.environ.get("SDL_VIDEODRIVER")


class Window:
    """Open one only if `has_display()`."""

    def __init__(self, page: Page, size: tuple[int, int] | None = None) -> None:
        if size is None:
            (width, height), desktop = natural_size(page), pygame.display.get_desktop_sizes()[0]
            shrink = min(1.0, 0.95 * desktop[0] / width, 0.88 * desktop[1] / height)
            size = round(width * shrink), round(height * shrink)
        self._window = pygame.Window("attention-env", size, resizable=True)
        self._window.minimum_size = _SMALLEST
        self._canvas = Canvas(size)

    @property
    def size(self) -> tuple[int, int]:
        return self._canvas.size

    def show(self, page: Page) -> None:
        screen = self._window.get_surface()
        if screen.get_size() != self.size:
            self._canvas = Canvas(screen.get_size())
        draw(self._canvas, page)
        screen.blit(self._canvas.surface, (0, 0))
        self._window.flip()

    def close_requested(self) -> bool:
        """Also keeps the window responsive. A request to close another window is left for that one."""
        requests = pygame.event.get(pygame.WINDOWCLOSE)
        pygame.event.clear(pump=False)
        others = [event for event in requests if event.window not in (self._window, None)]
        for event in others:
            pygame.event.post(event)
        return any(event.window is self._window for event in requests)

    def close(self) -> None:
        self._window.destroy()
