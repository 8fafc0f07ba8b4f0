"""The Sun and the four giant planets, moved by gravity with the leapfrog method.

    ophid run examples/nbody.py [YEARS]

Lengths are in astronomical units, times in years and masses in suns. Leapfrog keeps the total
energy nearly constant, so its drift shows how well the run went.
"""

import math
import sys
import time

G = 4 * math.pi**2
STEPS_PER_YEAR = 100

# Mass, semi-major axis, eccentricity and inclination (in degrees).
PLANETS = {
    "Jupiter": (9.548e-4, 5.203, 0.048, 1.30),
    "Saturn": (2.859e-4, 9.537, 0.054, 2.49),
    "Uranus": (4.366e-5, 19.19, 0.047, 0.77),
    "Neptune": (5.151e-5, 30.07, 0.009, 1.77),
}

Vectors = list[list[float]]


def solar_system() -> tuple[list[float], Vectors, Vectors]:
    """Start each planet at its perihelion, a quarter turn after the one before."""
    masses = [1.0]
    positions = [[0.0, 0.0, 0.0]]
    velocities = [[0.0, 0.0, 0.0]]
    for index, (mass, axis, eccentricity, inclination) in enumerate(PLANETS.values()):
        distance = axis * (1 - eccentricity)
        speed = math.sqrt(G * (1 + mass) * (1 + eccentricity) / distance)
        angle, tilt = index * math.pi / 2, math.radians(inclination)
        level, rising = speed * math.cos(tilt), speed * math.sin(tilt)
        masses.append(mass)
        positions.append([distance * math.cos(angle), distance * math.sin(angle), 0.0])
        velocities.append([-level * math.sin(angle), level * math.cos(angle), rising])
        for k in range(3):  # the Sun recoils, so that the system as a whole stays put
            velocities[0][k] -= mass * velocities[-1][k]
    return masses, positions, velocities


def kick(masses: list[float], positions: Vectors, velocities: Vectors, dt: float) -> None:
    for i in range(len(masses)):
        p, v = positions[i], velocities[i]
        for j in range(i):
            q, w = positions[j], velocities[j]
            dx, dy, dz = q[0] - p[0], q[1] - p[1], q[2] - p[2]
            square = dx * dx + dy * dy + dz * dz
            impulse = G * dt / (square * math.sqrt(square))
            pull, push = masses[j] * impulse, masses[i] * impulse
            v[0] += dx * pull
            v[1] += dy * pull
            v[2] += dz * pull
            w[0] -= dx * push
            w[1] -= dy * push
            w[2] -= dz * push


def drift(positions: Vectors, velocities: Vectors, dt: float) -> None:
    for i in range(len(positions)):
        p, v = positions[i], velocities[i]
        p[0] += v[0] * dt
        p[1] += v[1] * dt
        p[2] += v[2] * dt


def energy(masses: list[float], positions: Vectors, velocities: Vectors) -> float:
    total = 0.0
    for i, mass in enumerate(masses):
        total += mass * math.hypot(*velocities[i]) ** 2 / 2
        for j in range(i):
            total -= G * mass * masses[j] / math.dist(positions[i], positions[j])
    return total


def simulate(years: int) -> None:
    masses, positions, velocities = solar_system()
    before = energy(masses, positions, velocities)
    dt = 1 / STEPS_PER_YEAR
    for _ in range(years * STEPS_PER_YEAR):
        drift(positions, velocities, dt / 2)
        kick(masses, positions, velocities, dt)
        drift(positions, velocities, dt / 2)
    print(f"After {years} years:")
    for name, position in zip(PLANETS, positions[1:], strict=True):
        print(f"  {name:8} is {math.dist(position, positions[0]):6.3f} AU from the Sun")
    print(f"  the energy has drifted by {energy(masses, positions, velocities) / before - 1:.1e}")


if __name__ == "__main__":
    started = time.perf_counter()
    simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
    print(f"Took {time.perf_counter() - started:.2f} s", file=sys.stderr)
