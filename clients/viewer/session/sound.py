"""Plays the sirens and the `audioSource` of the nearest agents, and horns, each from where it is."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyglet

from lanelife.clients.library.assets import NAME as ASSET_NAME
from lanelife.clients.meshes.agents.proxies import component
from lanelife.clients.meshes.primitives import Array, places
from lanelife.clients.play.camera import Frustum
from lanelife.clients.protocol.messages import Catalog
from lanelife.clients.protocol.records import Footing
from lanelife.clients.viewer.rendering.agent_batches import Assets
from lanelife.clients.viewer.session import tones

VOICES = 8
SIREN = -1  # in place of a type
LOUD_WITHIN = 25.0  # m, for a siren or a horn
EARSHOT, FULL_VOLUME_WITHIN = 150.0, 6.0  # m
ENGINE_HZ, ENGINE_GAIN = 55, 0.25  # a hum for Molen's named engine sounds, which come with no file
PITCH_PER_SPEED, HIGHEST_PITCH = 0.05, 2.0


def _volume(gain: object) -> float:
    return float(min(max(gain, 0), 1)) if isinstance(gain, int | float) else 1.0


class Sound:
    """Gives the nearest agents a voice each, and takes it back as they leave."""

    def __init__(self, assets: Assets, notify: Callable[[str], None]) -> None:
        self._assets, self._notify = assets, notify
        self._catalog = Catalog()
        self._awaited: dict[int, str] = {}
        self._sources: dict[int, Any] = {}  # by type
        self.voices: dict[int, Any] = {}  # by agent
        self._sounds: dict[int, int] = {}  # by agent: the type whose sound its voice has, or SIREN
        self.horns: list[Any] = []  # the voices that are still sounding one
        self.muted = False

    def update(self, catalog: Catalog, agents: Array, frustum: Frustum) -> None:
        self._load(catalog)
        self._end_horns(keep_sounding=True)
        if not (self._sources or self.voices or self.horns or agents["beacon"].any()):
            return
        near = np.hypot(agents["x"] - frustum.eye[0], agents["z"] - frustum.eye[2]) < EARSHOT
        runs = np.isin(agents["type"], list(self._sources)) & (agents["footing"] != int(Footing.PARKED))
        has_sound = agents["beacon"] | runs
        audible = agents[np.flatnonzero(near & has_sound & (not self.muted))]
        offsets = places(audible) - frustum.eye
        distance = np.linalg.norm(offsets, axis=1)
        nearest = np.lexsort((distance, ~audible["beacon"]))  # sirens first
        nearest = nearest[distance[nearest] < EARSHOT][:VOICES]
        sounds = np.where(audible["beacon"], SIREN, audible["type"].astype(int))[nearest]
        before = self._sounds
        self._sounds = dict(zip(audible["id"][nearest].tolist(), sounds.tolist(), strict=True))
        self._silence(keep=[agent for agent, sound in self._sounds.items() if before.get(agent) == sound])
        pyglet.media.get_audio_driver().get_listener().forward_orientation = tuple(frustum.ahead.tolist())
        for agent, offset in zip(audible[nearest], offsets[nearest].tolist(), strict=True):
            voice = self.voices.get(int(agent["id"])) or self._start(int(agent["id"]))
            voice.position, voice.volume = tuple(offset), float(agent["alpha"])
            if not agent["beacon"]:
                voice.volume *= _volume(component(catalog.types[agent["type"]], "audioSource", "gain"))
                voice.pitch = min(1 + abs(float(agent["speed"])) * PITCH_PER_SPEED, HIGHEST_PITCH)
            if not voice.playing:
                voice.play()

    def horn(self, offset: Array) -> None:
        """Sounds a horn once, at this offset from the camera."""
        if not self.muted and len(self.horns) < VOICES:
            self.horns.append(voice := pyglet.media.Player())
            voice.position, voice.min_distance = tuple(offset.tolist()), LOUD_WITHIN
            voice.queue(tones.horn())
            voice.play()

    def close(self) -> None:
        self._silence(keep=[])
        self._end_horns(keep_sounding=False)

    def _start(self, agent: int) -> Any:
        voice = self.voices[agent] = pyglet.media.Player()
        is_siren = self._sounds[agent] == SIREN
        voice.loop, voice.min_distance = True, LOUD_WITHIN if is_siren else FULL_VOLUME_WITHIN
        voice.queue(tones.siren() if is_siren else self._sources[self._sounds[agent]])
        return voice

    def _end_horns(self, *, keep_sounding: bool) -> None:
        for voice in list(self.horns):
            if not (keep_sounding and voice.source and voice.time < tones.HORN_SECONDS):
                self.horns.remove(voice)
                voice.delete()

    def _silence(self, keep: list[int]) -> None:
        for agent in self.voices.keys() - keep:
            voice = self.voices.pop(agent)
            voice.pause()
            voice.delete()

    def _load(self, catalog: Catalog) -> None:
        if catalog is not self._catalog:
            self.close()
            names = {
                index: component(kind, "audioSource", "sound") for index, kind in enumerate(catalog.types)
            }
            self._catalog, self._sources = catalog, {}
            self._awaited = {index: name for index, name in names.items() if isinstance(name, str)}
            for kind in catalog.types:
                if (gain := component(kind, "audioSource", "gain")) not in (None, _volume(gain)):
                    self._notify(
                        f"{kind.name}: audioSource.gain runs from 0 to 1, so it plays at {_volume(gain):g}"
                    )
        for index, name in list(self._awaited.items()):
            if not ASSET_NAME.fullmatch(name):
                del self._awaited[index]
                if "engine" in name:
                    synthesis = pyglet.media.synthesis
                    hum = synthesis.Sawtooth(1.0, ENGINE_HZ, envelope=synthesis.FlatEnvelope(ENGINE_GAIN))
                    self._sources[index] = pyglet.media.StaticSource(hum)
            elif file := self._assets(name):
                del self._awaited[index]
                try:
                    self._sources[index] = pyglet.media.load(str(file), streaming=False)
                except Exception as error:  # each system's decoder has errors of its own
                    self._notify(f"the sound of {catalog.types[index].name} cannot be played: {error}")
