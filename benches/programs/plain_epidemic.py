# category: untyped
"""A Monte Carlo epidemic on a contact network, without annotations."""

import random
import statistics
from collections import Counter

SUSCEPTIBLE, EXPOSED, INFECTIOUS, RECOVERED = range(4)


class Person:
    def __init__(self, age):
        self.age = age
        self.state = SUSCEPTIBLE
        self.days_left = 0
        self.contacts = []

    def frailty(self):
        return 0.6 + self.age / 100

    def expose(self, rng):
        self.state = EXPOSED
        self.days_left = 2 + int(rng.random() * 3)

    def advance(self, rng):
        self.days_left -= 1
        if self.days_left > 0:
            return
        if self.state == EXPOSED:
            self.state = INFECTIOUS
            self.days_left = 3 + int(rng.random() * 5 * self.frailty())
        else:
            self.state = RECOVERED


def build_town(size, rng, neighbours=3, shortcuts=0.4):
    people = [Person(int(rng.random() * 90)) for _ in range(size)]
    for i, person in enumerate(people):
        others = [people[(i + step) % size] for step in range(1, neighbours + 1)]
        if rng.random() < shortcuts:
            others.append(people[int(rng.random() * size)])
        for other in others:
            person.contacts.append(other)
            other.contacts.append(person)
    return people


def simulate(people, rng, transmission, lockdown_at):
    for person in people:
        person.state = SUSCEPTIBLE
    for person in people[::150]:
        person.expose(rng)
    history = []
    while True:
        sick = [p for p in people if p.state in (EXPOSED, INFECTIOUS)]
        if not sick:
            return history
        history.append(len(sick))
        chance = transmission * (0.5 if len(sick) / len(people) > lockdown_at else 1.0)
        for person in sick:
            if person.state == INFECTIOUS:
                for contact in person.contacts:
                    if contact.state == SUSCEPTIBLE and rng.random() < chance * contact.frailty():
                        contact.expose(rng)
            person.advance(rng)


def run():
    rng = random.Random(11)
    people = build_town(900, rng)
    report = {}
    for lockdown_at in (0.03, 0.1, 1.0):
        peaks, by_decade = [], Counter()
        for _ in range(5):
            peaks.append(max(simulate(people, rng, 0.09, lockdown_at)))
            by_decade.update(p.age // 10 for p in people if p.state == RECOVERED)
        report[lockdown_at] = (statistics.median(peaks), by_decade.most_common(1))
    return report
