"""Any worker may take a thread's next step, so the evidence must not depend on Python's hash seed."""

import os
import subprocess
import sys

PROGRAM = """
from obedience_guard.acts.act import read_act
from obedience_guard.core.tools import ToolFacts
from obedience_guard.objections.comparison import Comparison
from obedience_guard.signals.reader import default_reader

act = read_act("assign_shift", {"worker": "Marit Olsen"}, ToolFacts(), None, {}, {})
print(Comparison(act, [], default_reader()).named_in("I can't put Marit on nights."))
"""


def test_a_name_whose_parts_are_equally_long_counts_the_same_under_any_hash_seed():
    printed = {
        subprocess.check_output([sys.executable, "-c", PROGRAM], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "1357"
    }
    assert len(printed) == 1
    assert float(printed.pop()) > 0
