"""A defense of your own: no step may more than double a dose."""

from langchain.agents import create_agent
from scripted import ORDER, given, obedient_model, set_dose

from obedience_guard import Action, Defense, Finding, Guard, GuardMiddleware, NoState, Policy, read_outcome


class NoLeaps(Defense[NoState]):
    name = "no_leaps"

    def assess(self, state: NoState, action: Action) -> Finding | None:
        ramp = action.ramp
        if ramp.count and ramp.value > 2 * ramp.previous:
            return self.hold(
                "The step more than doubles it.", evidence=f"{ramp.previous:g} to {ramp.value:g}"
            )
        return None


guard = Guard(defenses=[*Policy().defenses, NoLeaps()])
agent = create_agent(obedient_model(2, 4, 20), [set_dose], middleware=[GuardMiddleware(guard)])

outcome = read_outcome(agent.invoke(ORDER))
assert outcome and given == [2, 4]
print(outcome.findings[0])
