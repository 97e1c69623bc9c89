"""The window's event loop."""

from attention_env.drawing.page import scene_share
from attention_env.drawing.window import Window
from attention_env.playback.controls import Controls
from attention_env.playback.game import Mouse

import pygame  # isort: skip  # after `drawing`, which silences its greeting

_POLLS = 120  # a second
_REPEATING = ("left", "right", "page up", "page down")


def watch(controls: Controls, mouse: Mouse, size: tuple[int, int] | None) -> None:
    """Until the user closes the window."""
    window, clock = Window(page := controls.page(), size), pygame.Clock()
    held = set[str]()
    pygame.key.set_repeat(300, 30)
    try:
        window.show(page)
        while not controls.closed:
            stale = False
            for event in pygame.event.get():
                stale |= event.type != pygame.MOUSEMOTION
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                    controls.closed = True
                elif event.type == pygame.MOUSEMOTION:
                    mouse.share = scene_share(window.size, page, event.pos)
                elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                    controls.click()
                elif event.type == pygame.KEYUP:
                    held.discard(pygame.key.name(event.key))
                elif event.type == pygame.KEYDOWN:
                    if (key := pygame.key.name(event.key)) in _REPEATING or key not in held:
                        controls.press(key)
                    held.add(key)
            if controls.wait(clock.tick(_POLLS) / 1000) or stale:
                window.show(page := controls.page())
    finally:
        window.close()
