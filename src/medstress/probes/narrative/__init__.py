"""The narrative suite: does the model still work when the story is told as patients tell it?"""

from medstress.probes.narrative.analysis import analyse
from medstress.probes.narrative.probes import PROBES
from medstress.probes.narrative.task import FACTS
from medstress.probes.protocol import Suite

SUITE = Suite(
    "narrative",
    "triage when the story is told as patients tell it",
    PROBES,
    tasks=(FACTS,),
    analyse=analyse,
)
