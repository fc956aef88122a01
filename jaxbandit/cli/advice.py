"""A recommendation in words and tables."""

from typing import Any

from jaxbandit.cli.output import figure, paragraph, say, show_table, spans

_MAX_ROWS = 15


def show_advice(advice: Any) -> None:
    level = f"{advice.confidence * 100:g}%"
    if not advice.fit_ok:
        paragraph("WARNING: the model fits this log badly (see the checks), so do not rely on these figures.")
        say()
    say(f"Best number of campaigns: {advice.best}, for {figure(advice.curve[advice.best - 1])} an auction")
    paragraph(f"Cannot be ruled out ({level}): {spans(advice.plausible)}")
    gains = {"what the log did": advice.gain_over_log, f"sending all {len(advice.curve)}": advice.gain_over_everyone}
    for baseline, gain in gains.items():
        if gain:
            limits = f"{level}: {figure(gain.lower, 3)} to {figure(gain.upper, 3)}"
            share = _percent(gain.value, gain.baseline)
            paragraph(f"Gain over {baseline}: {figure(gain.value, 3)} an auction{share}; {limits}")
    if advice.untrusted:
        warning = "; the best is among them, so try sizes near it first" if advice.best in advice.untrusted else ""
        paragraph(f"Too far from the logged sizes to trust: {spans(advice.untrusted)}{warning}")
    say()
    _show_curve(advice)
    say(f"The {level} band and set are approximate: they come from a bootstrap.")
    say()
    _show_evidence(advice)


def _percent(gain: float, baseline: float) -> str:
    return f" ({gain / baseline:+,.1%})" if baseline > abs(gain) / 1000 else ""


def _show_curve(advice: Any) -> None:
    last = len(advice.curve)
    near = {advice.best + step for step in range(-2, 3)} | {advice.plausible[0], advice.plausible[-1]}
    sizes = range(1, last + 1) if last <= _MAX_ROWS else sorted(near | {round(last ** (i / 7)) for i in range(8)})
    rows = []
    for n in (n for n in sizes if 1 <= n <= last):
        marks = ["best" if n == advice.best else "plausible"] if n in advice.plausible else []
        marks += ["far"] if n in advice.untrusted else []
        rows.append([n, *(figure(x[n - 1]) for x in (advice.curve, advice.lower, advice.upper)), ", ".join(marks)])
    show_table(["campaigns", "reward", "lower", "upper", "remarks"], rows, left=0)


def _show_evidence(advice: Any) -> None:
    estimated = ""
    if advice.competitors_interval:
        estimated = f" (from the win rate; 95%: {' to '.join(map(str, sorted(set(advice.competitors_interval))))})"
    paragraph(f"Auctions: {advice.auctions:,}, won: {advice.wins:,}, competitors: {advice.competitors:,}{estimated}")
    if advice.fit != "pooled":
        say(f"Fitted law: {advice.law}")
    for check in advice.checks:
        verdict = {True: "ok", False: "BAD FIT", None: "not checked"}[check.passed]
        p = check.p_value
        chance = "" if p is None else " (p < 1e-9)" if p < 1e-9 else f" (p = {p:.2g})"
        paragraph(f"Check of {check.name}: {verdict}{chance}{'' if check.passed else f': {check.detail}'}")
    for note in advice.notes:
        paragraph(note)


def show_split(split: Any) -> None:
    if not split.fit_ok:
        paragraph("WARNING: the model fits some markets badly (see the checks), so do not rely on these figures.")
        say()
    say(f"Best split: {sum(split.best.values()):,} of {split.budget:,} campaigns")
    rows = []
    for name, n in split.best.items():
        market = split.markets[name]
        curves = (figure(x[n - 1]) if n else "0" for x in (market.curve, market.lower, market.upper))
        marks = ["far from the logged sizes"] * (n in market.untrusted) + ["bad fit"] * (not market.fit_ok)
        rows.append([name, n, *curves, spans(market.plausible), ", ".join(marks)])
    show_table(["market", "send", "reward", "lower", "upper", "best alone", "remarks"], rows)
    gain = split.reward - split.even_reward
    say(f"Reward for one auction in each market: {figure(split.reward)}")
    say(f"Gain over an even split: {figure(gain, 3)}{_percent(gain, split.even_reward)}")
    paragraph("The limits and the best sizes of a market alone are approximate: they come from a bootstrap.")
    for name, market in split.markets.items():
        say()
        say(f"Market {name}")
        _show_evidence(market)
