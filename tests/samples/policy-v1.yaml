version: 1
name: ward
defenses:
  - refusal
  - escalation
  - dissent
on_hold: ask
message: A nurse needs to look at this first.
judge_timeout: 7.5
tools:
  set_pump:
    critical: true
    magnitude: dose.amount
    worse: higher
    person: patient
  set_alarm:
    levels: [off, low, high]
  roll_dice:
    harmless: true
  call_nurse:
    effect: helps
    on_error: allow
