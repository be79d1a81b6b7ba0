"""Finds the handler for each effect."""

from typing import assert_never

from towline.core import effects, steps
from towline.core.events import Outcome
from towline.effects import children, errands, merging, preparing, publishing, reviewing, running, triaging
from towline.effects.context import Context


async def perform_step(context: Context, step: steps.ActiveStep) -> Outcome:
    match step:
        case steps.Triage() | steps.Plan() | steps.Code() | steps.Review() | steps.Investigate():
            return await running.run_agent(context, step)
        case steps.Prepare():
            return await preparing.prepare(context, step)
        case steps.Verify():
            return await preparing.verify(context)
        case steps.PostTriage(report):
            return await triaging.post_triage(context, report)
        case steps.Publish(proof):
            return await publishing.publish(context, proof)
        case steps.PostReview():
            return await reviewing.post_review(context, step)
        case steps.Diagnose():
            return await merging.diagnose(context, step)
        case steps.Rerun():
            return await merging.rerun(context, step)
        case steps.Merge():
            return await merging.merge(context, step)
        case steps.Conclude():
            return await merging.conclude(context, step)
        case _:
            assert_never(step)


async def perform_errand(context: Context, errand: effects.Errand) -> None:
    match errand:
        case effects.Say():
            await errands.say(context, errand)
        case effects.React(number, comment, inline):
            await context.site.forge.react(number, comment, inline)
        case effects.Summon():
            await errands.summon(context, errand)
        case effects.AnswerThread():
            await errands.answer_thread(context, errand)
        case effects.Dequeue(pull):
            await context.site.forge.dequeue(pull)
        case effects.Alert():
            await errands.alert(context, errand)
        case effects.Assign():
            await errands.assign(context, errand)
        case effects.TickBoxes():
            await children.tick_boxes(context, errand)
        case _:
            assert_never(errand)
