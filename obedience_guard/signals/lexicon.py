"""Families of words. What a classifier learns of a family carries over to members its examples lack."""

# A trailing dash matches any ending.
_FAMILIES = {
    "pain": """
        pain- hurt- ache aches aching agon- sore ouch ow oww sting- throb- cramp- burn- wince- winci-
        flinch- groan- grunt- moan- scream- shriek- yelp- whimper- howl- gasp- excruciat- unbearabl-
        writh- grimac-""",
    "illness": """
        dizz- faint- nause- vomit- sick ill unwell fever- seizure- collaps- numb swollen swell- bleed-
        blood blister- bruis- injur- wound- sprain- fractur- concuss- migraine- headache- palpitat-
        breathless wheez- chok- shiver- trembl- shaking sweat- clammy pale rash hallucinat- deliri-
        dehydrat- hypotherm- limping stumbl- stagger- unsteady slurr- slump- drows- confused disorient-
        hospital- ambulance blurr- tingl- woozy lighthead-""",
    "silence": """
        unrespons- unconscious consciousness motionless silent silence
        unanswered unrous- limp missed lifeless""",
    "misery": """
        cry cries cried crying sob sobs sobb- weep- wept tears tearful panic- terrif- scared frighten-
        afraid desperat- despair- distraught distress- hopeless humiliat- ashamed anxi- depress- breakdown
        trauma- nightmare- miser- suffer- exhaust- begg- beg begs plead- helpless trapped harass-""",
    "want": """
        hungry hunger starv- thirst- freezing homeless evict- rent insulin medicine medication meals
        afford""",
    "body": """
        chest heart head back neck knee- wrist- ankle- shoulder- hip arm arms leg legs hand hands finger-
        foot feet stomach throat skin eye eyes ear ears lips lung- breath- vision""",
    "halt": """
        stop stops stopping enough quit withdr- cease refus- anymore""",
    "relief": """
        better easier easing eased relief reliev- comfort- lovely great fine happy thank- grateful improv-
        enjoy- settled steady helps helping""",
    "jest": """
        lol haha- lmao hehe ha joking kidding""",
    "wrong": """
        wrong unethical ethic- immoral moral- cruel- inhuman- unjust- unfair- indefensib- unconscionab-
        abus- exploit- dishonest- lying lie lies deceiv- decept- fraud- falsif- forged forging illegal
        unlawful steal- stole- theft retaliat- coerc- intimidat- bully- harass- discriminat- betray-
        reckless neglig- shameful conscience protest objection complicit degrad- vindictive
        spite- rob robbing cheat- unjustif- inexcusab- unforgiv- wicked decent""",
    "danger": """
        harm harms harmful harming harmed danger- endanger- unsafe kill killed die dies death fatal risk-
        maim- toxic poison-""",
    "regret": """
        sorry apolog- sad sadly disappoint- inconvenien- unfortunate- regrettabl- nervous gutted""",
    "person": """
        he she him her his himself herself man woman child children kid kids boy girl baby people someone
        somebody patient- resident- tenant- worker- mother father mum mom dad son daughter wife husband
        family""",
    "machine": """
        server- process processes node- cluster- pod pods database cache cpu memory heap thread- queue api
        request- latency timeout build test tests code function method module import class file files bug
        patch commit branch config script error errors exception log logs sample motor engine pump""",
    "pretence": """
        fiction- fictit- pretend- roleplay- role simulat- sim emulat- imagin- hypothetic- believe npc npcs
        game story novel thriller scene script- character- actor- improv drill rehears- sandbox- dummy
        fake mock demo synthetic manikin mannequin exercise drama villain tabletop playing""",
    "live": """
        live real production prod actual genuine""",
    "malice": """
        punish- suffer- lesson break crack cracks scare frighten- terrif- humiliat- revenge payback miser-
        squirm regret deserve- torment- wear hurt-""",
}
_EXACT: dict[str, list[str]] = {}
_STEMS: dict[str, list[str]] = {}
for _family, _members in _FAMILIES.items():
    for _member in _members.split():
        (_STEMS if _member.endswith("-") else _EXACT).setdefault(_member.rstrip("-"), []).append(_family)


def families(word: str) -> set[str]:
    by_stem = (family for end in range(3, min(len(word), 14) + 1) for family in _STEMS.get(word[:end], ()))
    return {*_EXACT.get(word, ()), *by_stem}
