"""Fares hail a player's cab, get in, and pay if they are delivered in time.

A job goes through the stages "hailing", "boarding" and "riding". The fare is paid in answer to a key,
since the server answers a command only once it is saved.
"""

from typing import Any

from lanelife.mods import Context, Event, Mod, Player, Presence, Refused, RoadPlace, Route

CAB, PASSENGERS = "taxi.cab", ("base.adult", "base.adult", "base.child")
PICK_UP, TRIP = (80, 220), (250, 650)  # metres by road
NEAR, STANDING = 20.0, 0.5  # metres; m/s
STREET_SPEED, PAVEMENT = 17.0, 12.0  # nobody hails on a faster road, or further from a path
SPARE_TIME, EXTRA_SECONDS = 2.5, 30  # times an empty road's seconds, and on top of those
PATIENCE = 180  # seconds, of a fare who waits
BASE_FARE, PER_KM, TOP_TIP = 3, 20, 10
REROUTE, CAB_ROOM = 60.0, 9.0  # metres
TRIES = 12
YELLOW, GREEN = "#ffd21f", "#3ddc84"

Job = dict[str, Any]
Position = tuple[float, float, float]
mod = Mod()


@mod.on("start")
def set_up(ctx: Context, event: object) -> None:
    ctx.set_rules(teleports=False)
    ctx.state.setdefault("scores", {})  # by a player's key, which is the same tomorrow
    ctx.state.setdefault("jobs", {})  # by a player's id, which lasts for one visit


@mod.on("join")
def welcome(ctx: Context, event: Presence) -> None:
    ctx.show("job", text="Press J to drive a taxi", to=event.player)


@mod.on("leave")
def go_home(ctx: Context, event: Presence) -> None:
    end_job(ctx, event.player, "")


@mod.command(role="player", key="J", label="Find a fare, or drop one off")
def work(ctx: Context) -> str:
    player = ctx.caller
    job = ctx.state["jobs"].get(str(player.id))
    if job is None:
        return find_fare(ctx, player, *get_cab(ctx, player))
    if job["stage"] != "riding":
        raise Refused("your fare is waiting: stop beside them")
    if not has_stopped_at(player, job["goal"]):
        raise Refused("stop at the green marker first")
    return pay(ctx, player, job)


@mod.command(role="player", key="K", label="Give up the fare")
def give_up(ctx: Context) -> None:
    end_job(ctx, ctx.caller.id, "Off duty")


def get_cab(ctx: Context, player: Player) -> tuple[Position, float]:
    """Puts a player who has no cab in one, on a free piece of road. Returns its place and heading."""
    body = ctx.world.agent(player.body) if player.body else None
    if body and body["type"] == CAB:
        return player.pos, player.heading
    others = [each for each in ctx.players() if each.body and each.id != player.id]
    for metres in range(1, 100, 7):
        for place in ctx.world.road_places(player.pos, metres, player.heading):
            if all(each.distance_to(*place.at) > CAB_ROOM for each in others):
                ctx.set_body(player.id, CAB, place.pos, place.heading)
                return place.pos, place.heading
    raise Refused("there is no road near")


def choose_place(ctx: Context, start: Position, heading: float | None, metres: float) -> RoadPlace | None:
    """A place so far on by road: at best one from which the road goes on, on a street with a pavement."""

    def merit(place: RoadPlace) -> tuple[bool, bool, bool]:
        goes_on = bool(ctx.world.road_places(place.pos, TRIP[0], place.heading))
        has_pavement = ctx.world.lane_at(*place.at, "path", PAVEMENT) is not None
        return goes_on, has_pavement, place.speed_limit < STREET_SPEED

    places = ctx.world.road_places(start, metres, heading)
    return max((places[each] for each in ctx.random.permutation(len(places))[:8]), key=merit, default=None)


def choose_trip(ctx: Context, start: Position, heading: float | None) -> tuple[RoadPlace, RoadPlace, Route]:
    """A trip from the road ahead. If that leads off the map, it tries the roads around, and shorter trips."""
    x, y, z = start
    for attempt in range(TRIES):
        share = 1 - attempt / TRIES
        kerb = choose_place(ctx, start, heading, share * ctx.random.uniform(*PICK_UP))
        goal = kerb and choose_place(ctx, kerb.pos, kerb.heading, share * ctx.random.uniform(*TRIP))
        if kerb and goal and (trip := ctx.world.route(kerb.pos, goal.pos, kerb.heading)):
            return kerb, goal, trip
        dx, dz = ctx.random.normal(0, NEAR * (attempt + 1), 2)
        start, heading = (x + dx, y, z + dz), None
    raise Refused("no fare can be reached from here")


def find_fare(ctx: Context, player: Player, start: Position, heading: float) -> str:
    kerb, goal, trip = choose_trip(ctx, start, heading)
    fare = None  # where there is no pavement, it is a parcel
    if ctx.world.lane_at(*kerb.at, "path", PAVEMENT):
        fare = ctx.spawn(PASSENGERS[ctx.random.integers(len(PASSENGERS))], kerb.at, keep=True)
        ctx.agents(ids=[fare]).set_speed(0)
    ctx.state["jobs"][str(player.id)] = {
        "stage": "hailing",
        "fare": fare,
        "goal": kerb.pos,
        "destination": goal.pos,
        "price": round(BASE_FARE + PER_KM * trip.length / 1000),
        "seconds": round(SPARE_TIME * trip.seconds + EXTRA_SECONDS),
        "deadline": ctx.time + PATIENCE,
        "routed_at": None,
        "shaken": False,
    }
    return "Someone wants a taxi"


def has_stopped_at(player: Player, place: Position) -> bool:
    return abs(player.speed) < STANDING and player.distance_to(place[0], place[2]) < NEAR


@mod.every(seconds=0.25)
def run_meters(ctx: Context) -> None:
    for player in ctx.players():
        if (job := ctx.state["jobs"].get(str(player.id))) is None:
            continue
        if player.body is None:
            end_job(ctx, player.id, "You have left your cab")
        elif ctx.time > job["deadline"]:
            end_job(ctx, player.id, "Too slow: your fare has gone")
        else:
            if job["stage"] == "hailing" and has_stopped_at(player, job["goal"]):
                open_door(ctx, player, job)
            guide(ctx, player, job)


def open_door(ctx: Context, player: Player, job: Job) -> None:
    if player.body and (fare := ctx.agents(ids=[job["fare"]] if job["fare"] else [])):
        job["stage"] = "boarding"
        fare.board(player.body)
    else:
        set_off(ctx, job)


def set_off(ctx: Context, job: Job) -> None:
    job.update(stage="riding", goal=job["destination"], deadline=ctx.time + job["seconds"], routed_at=None)


def guide(ctx: Context, player: Player, job: Job) -> None:
    """Shows a player what to do and, every so many metres, the way there."""
    left, is_riding = f"{job['deadline'] - ctx.time:.0f} s", job["stage"] == "riding"
    if is_riding and player.distance_to(job["goal"][0], job["goal"][2]) < NEAR:
        line = f"Stop, and press J to be paid: {left}"
    elif is_riding:
        line = f"Take your fare to the green marker, for ${job['price']}: {left}"
    else:
        line = "Wait for your fare to get in" if job["stage"] == "boarding" else f"Stop by your fare: {left}"
    if line != job.get("line"):
        job["line"] = line
        ctx.show("job", text=line, to=player.id)
    if job["routed_at"] is None or player.distance_to(*job["routed_at"]) > REROUTE:
        job["routed_at"] = player.pos[::2]
        route = ctx.world.route(player.pos, job["goal"], player.heading)
        text, color = ("Drop off", GREEN) if is_riding else ("Taxi!", YELLOW)
        ctx.show("goal", text=text, at=job["goal"], route=route, color=color, to=player.id)


def job_of(ctx: Context, fare: int) -> tuple[int, Job] | None:
    return next(((int(key), job) for key, job in ctx.state["jobs"].items() if job["fare"] == fare), None)


@mod.on("boarded")
def start_meter(ctx: Context, event: Event) -> None:
    if found := job_of(ctx, event.agent):
        set_off(ctx, found[1])


@mod.on("no_route")
def walk_off(ctx: Context, event: Event) -> None:
    if found := job_of(ctx, event.agent):
        end_job(ctx, found[0], "Your fare could not get to you")


@mod.on("contact")
def shake(ctx: Context, event: Event) -> None:
    if (job := ctx.state["jobs"].get(str(event.observer))) and job["stage"] == "riding":
        job["shaken"] = True


def pay(ctx: Context, player: Player, job: Job) -> str:
    tip = 0 if job["shaken"] else round(TOP_TIP * max(job["deadline"] - ctx.time, 0) / job["seconds"])
    score = ctx.state["scores"].setdefault(player.key, {"money": 0, "fares": 0})
    score.update(name=player.name, money=score["money"] + job["price"] + tip, fares=score["fares"] + 1)
    best = sorted(ctx.state["scores"].values(), key=lambda each: -each["money"])[:5]
    lines = (f"{rank}. {each['name']}: ${each['money']}" for rank, each in enumerate(best, start=1))
    ctx.show("ranking", text="\n".join(lines))
    ctx.send("paid", {"price": job["price"], "tip": tip, **score}, to=player.id)
    end_job(ctx, player.id, f"You have ${score['money']}")
    return f"Paid ${job['price']}, and " + (
        "no tip after that crash" if job["shaken"] else f"a tip of ${tip}"
    )


def end_job(ctx: Context, player: int, news: str) -> None:
    if (job := ctx.state["jobs"].pop(str(player), None)) is None:
        return
    fare = ctx.agents(ids=[job["fare"]] if job["fare"] else [])
    fare.alight()
    fare.release()
    fare.keep(False)
    ctx.hide("goal", to=player)
    ctx.show("job", text=f"{news}. Press J for a fare", to=player)
