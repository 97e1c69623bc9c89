"""A bootstrap particle filter for targets that keep a steady course and now and then turn.

Try it with `attention-env compare manoeuvres --episodes 16 --filter particle_filter.py:ParticleFilter`.
"""

import numpy as np

PARTICLES = 512
TURN_CHANCE = 0.01  # a frame
CALM_SHARE = 0.3  # of the process noise; the rest of it stands for the turns
OVERLAP_RANGE = 1.6  # radii over which the overlap falls from 1 to 0


class ParticleFilter:
    def reset(self, spec, size):
        self.spec, self.random = spec, np.random.default_rng(0)
        self.particles = np.zeros((size, PARTICLES, 4))  # x, y, vx, vy

    def start(self, tracks, position, variance):
        noise = self.random.standard_normal((len(position), PARTICLES, 4))
        self.particles[tracks.rows, :, :2] = position[:, None] + np.sqrt(variance)[:, None, None] * noise[..., :2]
        self.particles[tracks.rows, :, 2:] = np.sqrt(self.spec.filter.initial_velocity_variance) * noise[..., 2:]

    def predict(self, tracks):
        position, velocity = np.split(self.particles[tracks.rows], 2, axis=-1)
        turning = self.random.random(position.shape[:2]) < TURN_CHANCE
        angle = self.random.uniform(0, 2 * np.pi, turning.sum())
        velocity[turning] = np.hypot(*velocity[turning].T)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        kick = np.sqrt(CALM_SHARE * tracks.process_noise)[:, None] * self.random.standard_normal(velocity.shape)
        position, velocity = position + velocity + kick / 2, velocity + kick
        if self.spec.scene.edge == "bounce":
            radius = tracks.radius[:, None, None]
            inside = position.clip(radius, [self.spec.scene.width, self.spec.scene.height] - radius)
            position, velocity = 2 * inside - position, np.where(inside == position, velocity, -velocity)
        self.particles[tracks.rows] = np.concatenate([position, velocity], axis=-1)

    def update(self, tracks, position, variance):
        """A detection is far sharper than the cloud, so it picks the velocities, and the positions are drawn anew."""
        apart = self._distances(tracks, position)
        self._resample(tracks, -0.5 * apart**2 / (variance + np.quantile(apart, 0.05, axis=1) ** 2)[:, None])
        noise = self.random.standard_normal((len(position), PARTICLES, 2))
        self.particles[tracks.rows, :, :2] = position[:, None] + np.sqrt(variance)[:, None, None] * noise

    def overlap(self, tracks, footprint, overlap):
        expected = (1 - self._distances(tracks, footprint) / (OVERLAP_RANGE * tracks.radius[:, None])).clip(0)
        expected[self._hidden(tracks)] = 0
        fit = np.exp(-0.5 * ((overlap[:, None] - expected) / max(self.spec.periphery.overlap_noise, 0.1)) ** 2)
        self._resample(tracks, np.log(fit + 0.03))  # another target may be on the footprint

    def miss(self, tracks, gaze, reach):
        unseen = self._hidden(tracks) | (self._distances(tracks, gaze) > reach[:, None])
        self._resample(tracks, np.log(np.where(unseen, 1.0, 0.1)))

    def estimate(self, tracks):
        particles = self.particles[tracks.rows]
        mean = particles.mean(axis=1)
        spread = particles - mean[:, None]
        return mean, spread.mT @ spread / PARTICLES + 1e-9 * np.eye(4)

    def _distances(self, tracks, points):
        return np.linalg.norm(self.particles[tracks.rows, :, :2] - points[:, None], axis=-1)

    def _hidden(self, tracks):
        position, boxes = self.particles[tracks.rows, :, None, :2], tracks.scenery[:, None]
        return ((boxes[..., :2] < position) & (position < boxes[..., 2:])).all(axis=-1).any(axis=-1)

    def _resample(self, tracks, log_weights):
        """Systematic resampling."""
        totals = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
        edges = np.floor(totals / totals[:, -1:] * PARTICLES + self.random.random((len(totals), 1))).astype(int)
        copies = np.diff(edges, axis=1, prepend=0)
        chosen = self.particles[tracks.rows].reshape(-1, 4).repeat(copies.ravel(), axis=0)
        self.particles[tracks.rows] = chosen.reshape(-1, PARTICLES, 4)
