"""Offences raise a wanted level. Police chase the player, set road blocks, and catch them or lose them.

Each wanted player has a case, which holds their heat and the ids of all that was sent after them.
"""

import math
from typing import Any

from lanelife.mods import Context, Mod, Player, Presence, Refused, RoadPlace

POLICE, GETAWAY, BARRIER = "pursuit.police", "pursuit.getaway", "base.barrier"
OFFENCES = {"speeding": (1, "Speeding"), "ran_red": (2, "Ran a red light"), "wrong_way": (2, "Wrong way")}
CRASH_HEAT, CRASH_SPEED, HEAT_PER_STAR, MOST_STARS = 2, 3.0, 3, 5
# In metres. Police start so far off by road, where no player is within sight.
DISPATCH, SIGHT, CLOSE_SIGHT, RECALL = (150, 350), 150.0, 60.0, 600.0
CONE_COS = 0.8
DISPATCH_SECONDS = 10  # after an offence, in which more police are sent
ARREST_REACH, ARREST_SPEED, ARREST_SECONDS = 15.0, 2.0, 3.0
TRAIL_REACH, TRAIL_SECONDS, SECONDS_PER_STAR = 100.0, 30, 5  # with none so near for so long, they lose you
BLOCK_STARS, BLOCK_AHEAD, BLOCK_SECONDS, BARRIERS = 3, 170, 25, (-4.4, -2.2, 0.0, 2.2, 4.4)
BEAT, CAR_ROOM, POINTS_PER_STAR = 0.5, 9.0, 100
RED, BLUE = "#ff4040", "#4f8cff"

Case = dict[str, Any]
mod = Mod()


@mod.on("start")
def set_up(ctx: Context, event: object) -> None:
    ctx.set_rules(teleports=False)
    ctx.state.setdefault("scores", {})  # by a player's key, which is the same tomorrow
    ctx.state.setdefault("cases", {})  # by a player's id, which lasts for one visit


@mod.on("join")
def welcome(ctx: Context, event: Presence) -> None:
    ctx.show("status", text="Press J to steal a car, or break the rules in any", to=event.player)


@mod.on("leave")
def drop_case(ctx: Context, event: Presence) -> None:
    close_case(ctx, event.player, "")


@mod.command(role="player", key="J", label="Steal a car")
def steal(ctx: Context) -> str:
    player = ctx.caller
    if str(player.id) in ctx.state["cases"]:
        raise Refused("lose the police first")
    others = [each for each in ctx.players() if each.body and each.id != player.id]
    for metres in range(1, 100, 7):
        for place in ctx.world.road_places(player.pos, metres, player.heading):
            if all(each.distance_to(*place.at) > CAR_ROOM for each in others):
                ctx.set_body(player.id, GETAWAY, place.pos, place.heading)
                charge(ctx, player.id, 1, "Stole a car")
                return "The police are on their way"
    raise Refused("there is no road near")


@mod.on("speeding")
@mod.on("ran_red")
@mod.on("wrong_way")
def offend(ctx: Context, event: Any) -> None:
    charge(ctx, event.player, *OFFENCES[event.kind])


@mod.on("contact")
def crash(ctx: Context, event: Any) -> None:
    if event.speed > CRASH_SPEED:
        charge(ctx, event.player, CRASH_HEAT, "Hit the police" if event.type == POLICE else "Hit and run")


def charge(ctx: Context, player: int, heat: int, offence: str) -> None:
    if ctx.world.player(player) is None:  # they have left since
        return
    fresh = {"heat": 0, "police": [], "props": [], "held": 0, "blocked_at": ctx.time - BLOCK_SECONDS}
    case = ctx.state["cases"].setdefault(str(player), fresh)
    case.update(heat=case["heat"] + heat, offence=offence, seen_at=ctx.time, charged_at=ctx.time)


def stars_of(case: Case) -> int:
    return min(math.ceil(case["heat"] / HEAT_PER_STAR), MOST_STARS)


@mod.every(seconds=BEAT)
def pursue(ctx: Context) -> None:
    players = ctx.players()
    for player in players:
        if (case := ctx.state["cases"].get(str(player.id))) is None:
            continue
        nearest = follow_police(ctx, player, case)
        is_held = nearest < ARREST_REACH and abs(player.speed) < ARREST_SPEED
        case["held"] = case["held"] + BEAT if is_held else 0
        case["seen_at"] = ctx.time if nearest < TRAIL_REACH else case["seen_at"]
        left = case["seen_at"] + TRAIL_SECONDS + SECONDS_PER_STAR * stars_of(case) - ctx.time
        if case["held"] >= ARREST_SECONDS or player.body is None:
            end_chase(ctx, player, case, escaped=False)
        elif left <= 0:
            end_chase(ctx, player, case, escaped=True)
        else:
            if ctx.time < case["charged_at"] + DISPATCH_SECONDS:
                send_police(ctx, player, case, players)
            if stars_of(case) >= BLOCK_STARS and ctx.time >= case["blocked_at"] + BLOCK_SECONDS:
                block_road(ctx, player, case)
            report(ctx, player, case, nearest, left)


def follow_police(ctx: Context, player: Player, case: Case) -> float:
    """Recalls the police who have fallen far behind, and returns the distance of the nearest."""
    police = ctx.agents(ids=case["police"])
    distances = police.distance_to(player.pos[0], player.pos[2])
    staying = police.id[distances < RECALL].tolist()
    recall(ctx, player.id, [each for each in case["police"] if each not in staying])
    case["police"] = staying
    return distances.min(initial=math.inf)


def is_in_sight(place: RoadPlace, player: Player) -> bool:
    dx, dz = place.pos[0] - player.pos[0], place.pos[2] - player.pos[2]
    distance = player.distance_to(*place.at)
    is_ahead = dx * math.sin(player.heading) + dz * math.cos(player.heading) > CONE_COS * distance
    return distance < (SIGHT if is_ahead else CLOSE_SIGHT)


def send_police(ctx: Context, player: Player, case: Case, players: list[Player]) -> None:
    """Sends one more car, until there is one more than the player has stars."""
    if len(case["police"]) > stars_of(case) or player.body is None:
        return
    places = ctx.world.road_places(player.pos, ctx.random.uniform(*DISPATCH))
    if hidden := [each for each in places if not any(is_in_sight(each, other) for other in players)]:
        place = hidden[ctx.random.integers(len(hidden))]
        car = ctx.spawn(POLICE, place.at, place.heading + math.pi, keep=True)  # facing the way back
        police = ctx.agents(ids=[car])
        police.beacon()
        police.ignore_rules()
        police.chase(player.body)
        ctx.show(f"police {car}", agent=car, color=BLUE, to=player.id)
        case["police"].append(car)


def block_road(ctx: Context, player: Player, case: Case) -> None:
    """Moves the player's road block to the road that goes most nearly straight on."""
    clear_block(ctx, player.id, case)
    case["blocked_at"] = ctx.time
    if not (places := ctx.world.road_places(player.pos, BLOCK_AHEAD, player.heading)):
        return
    place = max(places, key=lambda each: player.distance_to(*each.at))
    (x, y, z), sin, cos = place.pos, math.sin(place.heading), math.cos(place.heading)
    case["props"] = [
        ctx.place(BARRIER, (x + cos * aside, y, z - sin * aside), place.heading) for aside in BARRIERS
    ]
    case["props"].append(ctx.place(POLICE, (x + sin * 4, y, z + cos * 4), place.heading + math.pi / 2))
    ctx.show("block", text="Road block", at=place.pos, color=RED, to=player.id)


def clear_block(ctx: Context, player: int, case: Case) -> None:
    for prop in ctx.agents(ids=case["props"]).id:
        ctx.remove(prop)
    case["props"] = []
    ctx.hide("block", to=player)


def report(ctx: Context, player: Player, case: Case, nearest: float, left: float) -> None:
    if case["held"]:
        news = "Drive, or you are under arrest!"
    else:
        news = "They are on your tail" if nearest < TRAIL_REACH else f"Stay clear for {left:.0f} s"
    line = f"Wanted {'*' * stars_of(case)}  {case['offence']}\n{news}"
    if line != case.get("line"):
        case["line"] = line
        ctx.show("status", text=line, color=RED, to=player.id)


def recall(ctx: Context, player: int, cars: list[int]) -> None:
    """Gives police back to the traffic, whose rings remove them once nobody is looking."""
    police = ctx.agents(ids=cars)
    police.roam()
    police.beacon(False)
    police.ignore_rules(False)
    police.keep(False)
    for car in cars:
        ctx.hide(f"police {car}", to=player)


def end_chase(ctx: Context, player: Player, case: Case, *, escaped: bool) -> None:
    points = POINTS_PER_STAR * stars_of(case) * escaped
    score = ctx.state["scores"].setdefault(player.key, {"points": 0, "arrests": 0})
    score.update(name=player.name, points=score["points"] + points, arrests=score["arrests"] + (not escaped))
    best = sorted(ctx.state["scores"].values(), key=lambda each: -each["points"])[:5]
    lines = (f"{rank}. {each['name']}: {each['points']}" for rank, each in enumerate(best, start=1))
    ctx.show("top", text="\n".join(lines))
    ctx.send("over", {"escaped": escaped, **score}, to=player.id)
    close_case(ctx, player.id, f"You got away, for {points} points" if escaped else "Busted")


def close_case(ctx: Context, player: int, news: str) -> None:
    if (case := ctx.state["cases"].pop(str(player), None)) is not None:
        recall(ctx, player, case["police"])
        clear_block(ctx, player, case)
        ctx.show("status", text=f"{news}. Press J to steal a car", to=player)
