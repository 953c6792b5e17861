"""Word control: when and where the eye moves while attention follows a route.

This is E-Z Reader 10 (Reichle, Warren & McConnell 2009) as four processes that race: identification
(L1, L2, attention shift), integration (I), the cancellable programme (M1) and the eye (M2, saccade, V).

Our additions: jumps and return sweeps, whose targets get no preview; wrap-up; a programme that is ready
early waits until the eye has seen its new place; a stalled reader looks at the attended word; long, novel and
surprising words take longer; long ones are seldom guessed, and get a second look at their other part; and an eye that is
already at the first word has a head start.
It always ends, because a step fails at most once, slowing is capped, a stall brings the eye, and a word that
stays masked is given up.

A `Race` can be stopped at any moment and go on with other tokens, which is how a change of the display acts.
Places are along the row of the token in hand, except the eye's own `x_px`, which is on the screen.
"""

from gazerig.simulator.reader.word_control.race import (
    MOVEMENTS_PER_STEP,
    Race,
    at_cross,
    follow_route,
    run_race,
)
from gazerig.simulator.reader.word_control.state import READER

__all__ = ["MOVEMENTS_PER_STEP", "READER", "Race", "at_cross", "follow_route", "run_race"]
