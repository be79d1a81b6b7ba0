"""One seeded history. It drives `decide` as the engine does, in whatever order things happen to fall."""

from collections import deque
from dataclasses import dataclass
from random import Random

from tests.simulation import scene
from tests.simulation.forge import Forge
from tests.simulation.oracle import Broken, Oracle, require
from tests.simulation.people import People
from tests.simulation.workers import Workers
from towline.core import effects, events, stances, steps
from towline.core.decide import decide
from towline.core.policy import Policy
from towline.core.ticket import Ticket
from towline.core.utterances import discussion
from towline.store.codec import EFFECT, TICKET

MOST_MOVES = 150
"""With nobody acting and no time passing, Towline must come to rest within this many."""
MOST_NUDGES = 40


@dataclass
class Job:
    serial: int
    step: object
    ticket: Ticket | None = None
    """As it stood when the step began."""
    run: tuple | None = None
    outcome: object = None


class History:
    def __init__(self, seed):
        self.seed, self.random = seed, Random(seed)
        self.scene = scene.draw(self.random)
        self.trouble = self.scene.trouble
        self.marks, self.log = set(), []
        self.forge = Forge(self.scene)
        self.oracle = Oracle(self.scene, self.forge, self.marks)
        self.people, self.workers = People(self), Workers(self)
        self.policy = Policy(self.scene.settings, me=scene.OWNER.id, horizon=scene.START)
        self.ticket = Ticket("acme/widgets", scene.SUBJECT, born=1)
        self.jobs, self.reported, self.posts = [], [], deque()
        self.wants_look, self.look, self.coding_session = True, None, None

    def play(self):
        """Returns the names of all that the history reached."""
        try:
            self._bustle()
            self._cooperate()
        except Broken as broken:
            broken.add_note(f"To see history {self.seed}: python benchmarks/simulate.py --show {self.seed}")
            raise
        return self.marks

    def _bustle(self):
        random, forge = self.random, self.forge
        if random.random() < 0.3:
            self.people.label("auto-merge")
        if not self.scene.settings.triage.auto or random.random() < 0.3:
            self.people.ask_for_work()
        for _ in range(random.randrange(20, 140)):
            roll = random.random()
            forge.now += roll
            if roll < self.scene.bustle:
                self._outside(self.people.act)
            elif roll > 0.99 and self.reported:
                self.apply(random.choice(self.reported))
            elif ((roll > 0.92 and forge.pull) or not self._move()) and not self._pass_time():
                return

    def _pass_time(self):
        """Returns False if there is little left to happen."""
        forge, roll = self.forge, self.random.random()
        if not self.ticket.is_live and (not forge.issue.open or not forge.exists):
            return roll < 0.5
        if forge.pull and roll < 0.5:
            self._outside(forge.run_ci, self.random, self.trouble)
        elif roll < 0.75 and self.ticket.wake_at and self.ticket.wake_at < forge.now + 700:
            forge.now = max(forge.now, self.ticket.wake_at)
        elif roll < 0.8:
            forge.now += self.random.choice((30, 700, 700, 90_000))
        elif not self.jobs:
            self._outside(self.people.act)
        return True

    def _outside(self, act, *arguments):
        act(*arguments)
        self.wants_look = True

    def _cooperate(self):
        self.trouble = 0
        self._settle()
        for nudges in range(MOST_NUDGES):
            ticket = self.ticket
            if not ticket.is_taken_up:
                self.marks.add(f"ends {getattr(ticket.stance, 'ending', ticket.status)}")
                return None if ticket.is_live else self.oracle.finished()
            self.people.clear_the_way(0.5 if nudges < 6 else 1)
            if ticket.wake_at and not ticket.needs_person and ticket.wake_at < self.forge.now + 700:
                self.forge.now = max(self.forge.now, ticket.wake_at)
            self.forge.now += 1 + nudges
            # A cancelled round is left alone at first, with its way clear, to see whether it merges.
            if ticket.needs_person or (ticket.status == "watching" and nudges > 3) or nudges > MOST_NUDGES / 2:
                self.people.help()
            self.wants_look = True
            self._settle()
        raise Broken(f"a ticket ends once people cooperate, not at: {self.ticket.reason}")

    def _settle(self):
        for _ in range(MOST_MOVES):
            if not self._move():
                break
        else:
            raise Broken("Towline comes to rest")
        ticket = self.ticket
        require(ticket.status not in ("queued", "running", "cancelling", "closing"), "a busy ticket has a step")
        if ticket.status == "waiting" and not (ticket.needs_person or ticket.wake_at):
            require("to answer" in ticket.reason, f"a wait is named, unlike: {ticket.reason}")

    def _move(self):
        """One thing that the engine could do next. Returns False if there is none."""
        ticket, choices = self.ticket, self.jobs[:]
        if self.look or self.wants_look:
            choices.append(self._look)
        if self.posts:
            choices.append(self._post)
        if ticket.wake_at is not None and ticket.wake_at <= self.forge.now:
            choices.append(self._tick)
        if not choices:
            return False
        choice = self.random.choice(choices) if len(choices) > 1 else choices[0]
        self._advance(choice) if isinstance(choice, Job) else choice()
        return True

    def _tick(self):
        self.apply(events.Tick())

    def _post(self):
        self.workers.post(*self.posts.popleft())

    def _look(self):
        """Looks at one ticket never overlap, but anything else can come between the reading and the deciding."""
        if self.look is None:
            self.wants_look = False
            if self.ticket.status != "closed":
                self.look = self.forge.observe(self.ticket) if self.forge.exists else events.Vanished("It was deleted")
        else:
            look, self.look = self.look, None
            self.apply(look)
            if self.workers.unlucky(0.3):
                self.apply(look)

    def look_now(self):
        if self.look:
            self._look()
        self._look()
        if self.look:
            self._look()

    def lose_workspace(self):
        for job in [job for job in self.jobs if isinstance(job.step, steps.SlotStep | steps.Publish)]:
            self.jobs.remove(job)
        self.apply(events.WorkspaceLost())

    def _advance(self, job):
        if job.outcome:
            self._report(job)
        elif job.ticket is None:
            self._begin(job)
        elif (
            isinstance(job.step, steps.SlotStep) and not self.ticket.is_doing(job.serial) and self.random.random() < 0.5
        ):
            job.outcome = events.Interrupted()
        else:
            job.outcome = self.workers.perform(job.step, job.ticket)
            if self.random.random() < 0.6:
                self._report(job)

    def _begin(self, job):
        step, takes_slot = job.step, isinstance(job.step, steps.SlotStep)
        if takes_slot:
            delay = events.Delay("the provider is down", 8) if self.workers.unlucky(0.1) else None
            self.apply(events.Began(job.serial, self.oracle.today, delay))
        if isinstance(step, steps.Merge):
            self.look_now()
        is_stopping = self.ticket.status in ("cancelling", "closing")
        must_finish = is_stopping and not takes_slot and not isinstance(step, steps.Merge)
        if not self.ticket.is_doing(job.serial) and not must_finish:
            job.outcome = events.Interrupted()
            return
        # A merge call that is on its way cannot be taken back, so the ticket does not wait for it.
        under_way = [other for other in self.jobs if other.ticket and not isinstance(other.step, steps.Merge)]
        require(not under_way, "one step at a time")
        job.ticket = self.ticket
        self.marks.add(f"step {type(step).__name__}")
        if isinstance(step, steps.Merge):
            self.oracle.about_to_merge(step.commit, self.ticket.publication.pull)
        if isinstance(step, steps.Review):
            self.oracle.review_began(step.commit)
        if isinstance(step, steps.Code):
            self.coding_session = step.session
        if isinstance(step, steps.AgentStep):
            job.run = self.oracle.run_began(steps.role_of(step), self.ticket.brief.body, self._prompt(step), step.news)

    def _prompt(self, step):
        ticket, is_triage = self.ticket, isinstance(step, steps.Triage)
        notes = [*discussion(ticket, self.forge.observe(ticket), self.policy, with_reporter=is_triage), *_notes(step)]
        return " ".join([step.news, *(note.text for note in notes), *(each.answer for each in ticket.dialogue)])

    def _report(self, job):
        self.jobs.remove(job)
        usd = self.random.choice((1 / 16, 1 / 4, 7 / 8)) if job.run else 0
        if job.run:
            self.oracle.run_ended(job.run, usd, cut_short_by_outage=isinstance(job.outcome, events.Delay))
        if isinstance(job.step, steps.PostReview) and job.outcome == events.Done():
            self.oracle.reviewed_commits.add(job.step.commit)
        self.apply(events.Ended(job.serial, job.outcome, usd))
        self.reported.append(events.Ended(job.serial, job.outcome))

    def _stored(self, codec, value):
        if self.random.random() > 0.01:
            return value
        back = codec.validate_json(codec.dump_json(value))
        require(back == value, "what is stored comes back the same")
        return back

    def apply(self, event):
        before, oracle = self.ticket, self.oracle
        fields = vars(before).copy()
        try:
            decision = decide(before, event, self.policy, self.forge.now)
        except Exception as error:
            self.log.append((self.forge.now, event, None))
            raise Broken(f"decide never raises, but did: {error!r}") from error
        self.log.append((self.forge.now, event, decision))
        require(vars(before) == fields, "decide leaves its input as it was")
        self.ticket = after = self._stored(TICKET, decision.ticket)
        self.wants_look |= decision.look
        self.marks.add(f"stance {type(after.stance).__name__}")
        require(after.reason, "a ticket says how it stands")

        was_answered = False
        for serial, effect in decision.effects:
            require(before.serial < serial <= after.serial, "an effect has a serial number of its own")
            if isinstance(self._stored(EFFECT, effect), steps.ActiveStep):
                self.jobs.append(Job(serial, effect))
            elif isinstance(effect, effects.React):
                oracle.reacted(effect.comment)
            elif isinstance(effect, effects.Say):
                was_answered |= effect.topic == "note"
                self.posts.append((effect, after.post_key(serial)))
                if effect.topic == "help":
                    oracle.helped()
        if isinstance(event, events.Observed):
            oracle.observed(event, before, after, was_answered=was_answered)
        elif isinstance(event, events.Order) and not decision.refusal:
            oracle.ordered(event.name)
            oracle.acts["handed over"] += after.round > before.round
        elif isinstance(event, events.FinishedByHand) and not decision.refusal:
            # The operator has stood in for the next message to that session.
            oracle.ordered("retry")
            oracle.was_read(before.step.news if isinstance(before.step, steps.Code) else "")
        elif isinstance(event, events.Assigned) and after.work.session != before.work.session:
            oracle.acts["handed over"] += 1
            oracle.handed_over(event.observed.issue.body, before)
        if after.round > before.round:
            oracle.round_began(note.id for note in _notes(after.step) if isinstance(after.step, steps.Prepare))
            self.marks.add("a first round" if after.round == 1 else "a later round")
        if isinstance(after.stance, stances.Blocked) and after.stance.over_budget:
            self.marks.add("a spent budget")


def _notes(step):
    return getattr(step, "notes", None) or getattr(getattr(step, "cause", None), "notes", ())
