"""`jaxbandit recommend`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbandit.cli.output import figure, say, show_table, spans

_MAX_ROWS = 15


def _column(what: str) -> Any:
    return typer.Option(help=f"The log's name for {what}.", metavar="NAME")


def recommend(
    log: Annotated[Path, typer.Argument(help="A CSV, TSV, gzip or Parquet file with a row for each auction.")],
    competitors: Annotated[
        int | None, typer.Option("--competitors", "-p", help="The other bidders; by default read off the log.")
    ] = None,
    max_campaigns: Annotated[int | None, typer.Option("--max-campaigns", "-N", help="The most to send.")] = None,
    budget: Annotated[int | None, typer.Option(help="Split this many campaigns over the log's markets.")] = None,
    fit: Annotated[str, typer.Option(help="pooled (any law), kumaraswamy, exponential or uniform.")] = "pooled",
    confidence: Annotated[float, typer.Option(help="Of the band and the plausible set.")] = 0.95,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the curve in this .png, .pdf or .svg file.")] = None,
    sent_column: Annotated[str | None, _column("the campaigns sent")] = None,
    bidders_column: Annotated[str | None, _column("all bidders")] = None,
    competitors_column: Annotated[str | None, _column("the other bidders")] = None,
    bid_column: Annotated[str | None, _column("the winning bid")] = None,
    price_column: Annotated[str | None, _column("the price paid")] = None,
    won_column: Annotated[str | None, _column("whether the auction was won")] = None,
    count_column: Annotated[str | None, _column("the auctions in a row")] = None,
    market_column: Annotated[str | None, _column("the market")] = None,
) -> None:
    """Say from a log how many campaigns to send.

    The log needs the columns sent (or bidders), and bid and/or price, which are empty in lost auctions.
    It may have won, competitors, count and market. An empty NAME leaves a column unread.
    """
    columns = {key.removesuffix("_column"): name for key, name in locals().items() if key.endswith("_column")}
    from jaxbandit.analysis.logs.recommend import recommend as advise

    if plot:
        from jaxbandit.analysis.figures import image_format

        image_format(plot)
    columns = {role: name for role, name in columns.items() if name is not None}
    sizes = {"competitors": competitors, "max_campaigns": max_campaigns, "budget": budget}
    advice = advise(log, fit=fit, confidence=confidence, columns=columns, **sizes)
    if as_json:
        print(json.dumps(advice.to_dict(), allow_nan=False))
    elif budget is None:
        _show(advice)
    else:
        _show_split(advice)
    if plot:
        advice.plot(plot)
        if not as_json:
            say(f"Wrote {plot}")


def _paragraph(text: str) -> None:
    for line in textwrap.wrap(text, 100, subsequent_indent="  "):
        say(line)


def _show(advice: Any) -> None:
    level = f"{advice.confidence * 100:g}%"
    if not advice.fit_ok:
        say("WARNING: the model fits this log badly (see the checks), so do not rely on these figures.")
        say()
    say(f"Best number of campaigns: {advice.best}, for {figure(advice.curve[advice.best - 1])} an auction")
    _paragraph(f"Cannot be ruled out ({level}): {spans(advice.plausible)}")
    gains = {"what the log did": advice.gain_over_log, f"sending all {len(advice.curve)}": advice.gain_over_everyone}
    for baseline, gain in gains.items():
        if gain:
            limits = f"{level}: {figure(gain.lower, 3)} to {figure(gain.upper, 3)}"
            share = _percent(gain.value, gain.baseline)
            say(f"Gain over {baseline}: {figure(gain.value, 3)} an auction{share}; {limits}")
    if advice.untrusted:
        warning = "; the best is among them, so try sizes near it first" if advice.best in advice.untrusted else ""
        _paragraph(f"Too far from the logged sizes to trust: {spans(advice.untrusted)}{warning}")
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
        marks = ["best" if n == advice.best else "plausible"] * (n in advice.plausible) + ["far"] * (
            n in advice.untrusted
        )
        rows.append([n, *(figure(x[n - 1]) for x in (advice.curve, advice.lower, advice.upper)), ", ".join(marks)])
    show_table(["campaigns", "reward", "lower", "upper", "remarks"], rows, left=0)


def _show_evidence(advice: Any) -> None:
    estimated = ""
    if advice.competitors_interval:
        estimated = f" (from the win rate; 95%: {' to '.join(map(str, sorted(set(advice.competitors_interval))))})"
    say(f"Auctions: {advice.auctions:,}, won: {advice.wins:,}, competitors: {advice.competitors:,}{estimated}")
    if advice.fit != "pooled":
        say(f"Fitted law: {advice.law}")
    for check in advice.checks:
        verdict = {True: "ok", False: "BAD FIT", None: "not checked"}[check.passed]
        chance = (
            "" if check.p_value is None else " (p < 1e-9)" if check.p_value < 1e-9 else f" (p = {check.p_value:.2g})"
        )
        _paragraph(f"Check of {check.name}: {verdict}{chance}{'' if check.passed else f': {check.detail}'}")
    for note in advice.notes:
        _paragraph(note)


def _show_split(split: Any) -> None:
    if not split.fit_ok:
        say("WARNING: the model fits some markets badly (see the checks), so do not rely on these figures.")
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
    say("The limits and the best sizes of a market alone are approximate: they come from a bootstrap.")
    for name, market in split.markets.items():
        say()
        say(f"Market {name}")
        _show_evidence(market)
