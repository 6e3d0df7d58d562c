// The types of lanelife.js, made from its JSDoc by tests/support/declarations.py.
/** The clock of every `now`, in seconds. It is an animation frame's time, divided by 1,000. */
export function monotonic(): number;
/**
 * The `Light` that a mark of kind LIGHT shows.
 * @param {Mark} mark
 * @param {number} tick
 * @returns {number}
 */
export function lightOf(mark: Mark, tick: number): number;
/**
 * The server's web address, and the token in a link's fragment.
 * @param {string | URL} link
 * @returns {{address: URL, token: string | null}}
 */
export function readLink(link: string | URL): {
    address: URL;
    token: string | null;
};
/** 16 random bytes in hexadecimal, as a `session` or a `secret` is. */
export function randomSecret(): string;
/**
 * What one server is told of a secret, from which it cannot work out what any other is told.
 * @param {string} secret
 * @param {URL} address
 */
export function secretFor(secret: string, address: URL): Promise<string>;
/**
 * This browser's secret for one server, which is made at its first use. Null where there is no storage.
 * @param {URL} address
 * @param {string} profile Each is another player.
 */
export function storedSecret(address: URL, profile: string): string | null;
/**
 * Text without half a character, such as `slice` leaves of an emoji, which is not valid in a message.
 * @param {string} text
 */
export function wellFormed(text: string): string;
/**
 * Joins, and gives the client after its first snapshot. It fails with a RefusedError that says why.
 * @param {string | URL} [link]
 * @param {Options & {timeout?: number}} options `timeout` is in seconds, and does not count time in the server's queue.
 * @returns {Promise<Client & {welcome: Welcome}>}
 */
export function connect(link?: string | URL, { timeout, ...options }?: Options & {
    timeout?: number;
}): Promise<Client & {
    welcome: Welcome;
}>;
/** @typedef {[number, number, number]} Position */
/**
 * @typedef {object} Welcome The server's answer to a hello.
 * @property {number} version
 * @property {string} world The world's id.
 * @property {string} name
 * @property {string} role "spectator", "player" or "admin".
 * @property {number | null} player Null for a spectator.
 * @property {boolean} resumed
 * @property {number} tick
 * @property {number} tick_rate
 * @property {number} snapshot_rate
 * @property {Position} start
 * @property {number} heading
 * @property {[number, number, number, number]} bounds The least x and z, then the greatest.
 * @property {string} driving_side
 * @property {string | null} attribution The map's credit, which a game must show.
 * @property {number} message_bytes The largest message that the server takes.
 * @property {number} [body_speed] The m/s that no body may exceed.
 */
/**
 * @typedef {object} ClassInfo A class of agents, such as cars, with the radii of its ring.
 * @property {string} name
 * @property {string} motion "drive", "rail", "walk" or "fly".
 * @property {number} near
 * @property {number} far
 * @property {number} keep
 */
/**
 * @typedef {object} TypeInfo A type of agent, such as a sedan.
 * @property {string} name
 * @property {number} agent_class An index into the classes.
 * @property {string} role
 * @property {number} length
 * @property {number} width
 * @property {number} height
 * @property {Record<string, any>} components
 */
/** @typedef {{classes: ClassInfo[], types: TypeInfo[]}} Catalog What agents refer to by index. */
/** @typedef {{name: string, tick: number, data: any}} GameEvent Something that the server tells unasked. */
/** @typedef {{type: string} & Record<string, any>} Message A map, or `{type: "snapshot"}`. */
/** The server refused a command, a query, a download or the client itself. The message is its reason. */
export class RefusedError extends Error {
}
/** A link that cannot be used. The message never repeats it, since it may hold a token. */
export class LinkError extends Error {
}
/** Bytes that are not a message of the protocol. */
export class ProtocolError extends Error {
}
/** Estimates the server's tick from snapshots that arrive unevenly. It changes its speed and does not step. */
export class TickClock {
    /** @param {number} now */
    tick(now: number): number;
    /**
     * @param {number} tick
     * @param {number} ticksPerSecond
     * @param {number} now
     */
    observe(tick: number, ticksPerSecond: number, now: number): void;
    #private;
}
/** The bits of `Agent.show`. Both indicators are hazard lights, and a hidden agent is in a tunnel. */
export const Show: Readonly<{
    HIDDEN: 1;
    BRAKING: 2;
    LEFT: 4;
    RIGHT: 8;
    PLAYER: 16;
}>;
/** The values of `Agent.state`. */
export const State: Readonly<{
    MOVE: 0;
    WAIT: 1;
    DWELL: 2;
    IDLE: 3;
}>;
/** The values of `Agent.footing`: traffic, a prop, parked by a player, or lent to a client's physics. */
export const Footing: Readonly<{
    TRAFFIC: 0;
    PROP: 1;
    PARKED: 2;
    LENT: 3;
}>;
/** A car, a walker or any other agent. It is one object from its arrival until it has faded out. */
export class Agent extends Pose {
    /** The same for every client, and never reused. */
    id: number;
    /** An index into the catalog's types. */
    type: number;
    /** An index into the catalog's classes. */
    agentClass: number;
    /** 0xRRGGBB. */
    color: number;
    /** The lead's id on every car of a train, else 0. */
    consist: number;
    /** The player whose body this is, or 0. */
    owner: number;
    /** 0 to 1, as it fades in and out. */
    alpha: number;
    /** One of `State`. */
    state: number;
    /** Bits of `Show`. */
    show: number;
    /** Flashing lights and a siren. */
    beacon: boolean;
    /** One of `Footing`. */
    footing: number;
    /** The number that a bus, tram or train shows, if it is on a line. */
    line: string;
    /** When it entered. */
    entered: number;
    /** When it left, and Infinity until then. */
    left: number;
    /** True once it has faded out, and is no longer listed. */
    gone: boolean;
    /** @type {any} Yours, such as the mesh that draws it. */
    userData: any;
}
/** The agents that a client has been sent. It fades arrivals and removals, and blends corrections in. */
export class Agents {
    tickRate: number;
    /** @param {number[]} classOfType */
    setTypes(classOfType: number[]): void;
    /** @param {number} id */
    find(id: number): Agent | undefined;
    /**
     * Applies a snapshot, and returns its header. One that is cut short changes nothing.
     * @param {DataView} data
     * @param {TickClock} clock
     * @param {number} now
     */
    apply(data: DataView, clock: TickClock, now: number): {
        tick: number;
        pace: number;
        sequence: number;
    };
    /**
     * @param {number} tick
     * @param {number} now
     * @returns {readonly Agent[]}
     */
    drawn(tick: number, now: number): readonly Agent[];
    /** @param {number} tick */
    exact(tick: number): Agent[];
    #private;
}
/** The side of a chunk, in metres. */
export const CHUNK_SIZE: 256;
export const StripKind: Readonly<{
    ROAD: 0;
    RAIL: 1;
    PATH: 2;
    WATER: 3;
}>;
/** What is painted along one side of a strip. */
export const Line: Readonly<{
    NONE: 0;
    DASHED: 1;
    CENTRE: 2;
    KERB: 3;
}>;
export const MarkKind: Readonly<{
    LIGHT: 0;
    STOP: 1;
    YIELD: 2;
    CROSSING: 3;
    LEVEL_CROSSING: 4;
}>;
export const ShapeKind: Readonly<{
    BUILDING: 0;
    WATER: 1;
    GREEN: 2;
    SQUARE: 3;
    PARKING: 4;
}>;
export const Roof: Readonly<{
    ANY: 0;
    FLAT: 1;
    GABLED: 2;
    HIPPED: 3;
    MANSARD: 4;
    PYRAMIDAL: 5;
    DOME: 6;
}>;
export const StationKind: Readonly<{
    RAIL: 0;
    BUS: 1;
    FERRY: 2;
}>;
/** The colour that a signal shows. */
export const Light: Readonly<{
    GREEN: 0;
    AMBER: 1;
    RED: 2;
}>;
/**
 * @typedef {object} Strip One lane's centre line and width.
 * @property {string} key
 * @property {string} junction "0" unless it crosses one.
 * @property {number} first Its first point. The point's x is `points[3 * first]`.
 * @property {number} count
 * @property {number} width
 * @property {number} speed
 * @property {number} kind One of `StripKind`.
 * @property {number} leftLine One of `Line`.
 * @property {number} rightLine
 * @property {boolean} bridge
 * @property {boolean} tunnel
 */
/**
 * @typedef {object} Mark A signal, a sign or a crossing, on a lane's centre line.
 * @property {string} lane
 * @property {number} x
 * @property {number} y
 * @property {number} z
 * @property {number} heading Of the traffic that meets it.
 * @property {number} width
 * @property {number} cycle With `offset`, `green` and `amber`, the plan that `lightOf` reads.
 * @property {number} offset
 * @property {number} green
 * @property {number} amber
 * @property {number} kind One of `MarkKind`.
 */
/** @typedef {Mark & {light: number}} Signal A traffic light, in the world's coordinates. */
/** @typedef {{first: number, count: number, base: number, height: number, kind: number}} Shape */
/** @typedef {{x: number, y: number, z: number, heading: number, length: number}} Runway */
/** @typedef {{x: number, z: number, kind: number}} Station */
/** @typedef {{x: number, z: number, heading: number, name: number, rank: number}} Street */
/**
 * @typedef {object} Look What the map says of a building.
 * @property {number} first As in its shape.
 * @property {number} color 0xRRGGBB, or -1 for any.
 * @property {number} roofColor
 * @property {number} roofHeight Above the walls, or 0 for any.
 * @property {number} roof One of `Roof`.
 */
/** One square of the map. Every x and z in it is relative to its `corner`, and may lie outside the square. */
export class Chunk {
    /** @param {Message} message */
    constructor(message: Message);
    /** @type {[number, number]} Its column and its row. */
    key: [number, number];
    /** Its key in `Replica.chunks`, and in the path of its model: "COLUMN_ROW". */
    name: string;
    /** @type {[number, number]} Its least x and z. */
    corner: [number, number];
    /** @type {Strip[]} */
    strips: Strip[];
    /** The strips' points: x, y and z of each. */
    points: Float32Array<ArrayBuffer>;
    /** @type {Mark[]} */
    marks: Mark[];
    /** @type {Shape[]} Buildings, water, greens, squares and car parks. */
    shapes: Shape[];
    /** The shapes' corners: x and z of each. */
    outlines: Float32Array<ArrayBuffer>;
    /** Where walkers go into its buildings: x and z of each door. */
    doors: Float32Array<ArrayBuffer>;
    /** @type {Runway[]} */
    runways: Runway[];
    /** @type {Station[]} */
    stations: Station[];
    /** Heights on a grid, row by row. Empty on a flat map. */
    ground: Float32Array<ArrayBuffer>;
    /** @type {number} */
    groundColumns: number;
    /** @type {[number, number]} */
    groundCorner: [number, number];
    /** @type {number} */
    groundSpacing: number;
    /** @type {Look[]} */
    looks: Look[];
    /** @type {Street[]} Places to write one of `streetNames`. A main road has the rank 0. */
    streets: Street[];
    /** @type {string[]} */
    streetNames: string[];
}
/**
 * @typedef {object} Item A line on the screen, a marker or a route. A place is [x, y, z], or [x, z] on the ground.
 * @property {string} [text]
 * @property {number[]} [at]
 * @property {number} [agent]
 * @property {number[][]} [route]
 * @property {string} [color] Such as "#ffcc00".
 */
/** @typedef {{key: string, label: string, command: string, role: string}} GameKey A key that sends a command. */
/** @typedef {{player: number | null, name: string | null, text: string}} ChatLine The server's own has no player. */
/** The items, keys and rules that are in force, and the latest chat. Draw all their text as plain text. */
export class GameState {
    /** @type {Map<string, Item>} In the order of the keys. A changed item is a new object, in a new map. */
    shown: Map<string, Item>;
    /** @type {Map<number, Position>} Where the agents with markers were, a moment ago. */
    marked: Map<number, Position>;
    /** @type {GameKey[]} */
    keys: GameKey[];
    /** @type {number | null} The metres within which players see each other, if there is a limit. */
    sight: number | null;
    teleports: boolean;
    /** @type {ChatLine[]} */
    chat: ChatLine[];
    /** Forgets all that a server sends afresh after a welcome. */
    reset(): void;
    /** @param {GameEvent} event */
    follow({ name, data }: GameEvent): void;
}
/** The agents, map and players that a server has sent. `now` is in seconds, on the clock that it is fed by. */
export class Replica {
    /** @type {Welcome | null} */
    welcome: Welcome | null;
    /** @type {Catalog} A new object whenever it changes. */
    catalog: Catalog;
    /** @type {Map<string, Chunk>} By "COLUMN_ROW". A changed chunk is a new object. */
    chunks: Map<string, Chunk>;
    /** Rises whenever `chunks` changes. */
    mapRevision: number;
    /** @type {Map<number, string>} The players' names. */
    players: Map<number, string>;
    game: GameState;
    sky: Sky;
    /** The last snapshot's. */
    tick: number;
    /** The last snapshot's, and 0 until the first after a welcome. */
    sequence: number;
    /** Simulated seconds per real second; 0 while paused. */
    pace: number;
    /**
     * Applies one frame of the subprotocol `lanelife.v1.json`, and returns its message, or null for an unknown one.
     * @param {string | ArrayBuffer} frame
     * @param {number} now
     * @returns {Message | null}
     */
    feed(frame: string | ArrayBuffer, now: number): Message | null;
    /** The fractional tick that `agents(now)` shows. */
    tickAt(now?: number): number;
    /** The time of day that `agents(now)` shows, from 0 up to 24. */
    hour(now?: number): number;
    /**
     * The agents to draw: corrections are blended in, and those that have left are fading out.
     * Each call updates the same array and the same objects, and allocates nothing for them.
     */
    agents(now?: number): readonly Agent[];
    /**
     * One of `agents()`, as the last call left it.
     * @param {number} id
     */
    agent(id: number): Agent | undefined;
    /**
     * Copies of the agents exactly as their tracks say, with no blending or fading.
     * @param {number} tick
     */
    agentsAt(tick: number): Agent[];
    /**
     * The traffic lights of all the chunks, each with the `Light` that it shows. The array is reused.
     * @returns {readonly Signal[]}
     */
    signals(now?: number): readonly Signal[];
    /**
     * The speed that a body of this type should keep under, so that the server never corrects it.
     * @param {number} type An index into the catalog's types.
     */
    topSpeed(type: number): number;
    #private;
}
/**
 * @typedef {object} Pending
 * @property {string} text
 * @property {boolean} isCommand
 * @property {boolean} wasSent
 * @property {(result: any) => void} resolve
 * @property {(error: Error) => void} reject
 */
/** A session's requests. They are sent in order, and again after a reconnection. */
export class Requests {
    /**
     * @param {string} session
     * @param {(text: string) => void} send
     */
    constructor(session: string, send: (text: string) => void);
    /**
     * @param {"command" | "query"} type
     * @param {string} name
     * @param {object} payload
     * @returns {Promise<any>}
     */
    ask(type: "command" | "query", name: string, payload: object): Promise<any>;
    /** @param {Message} reply */
    answer({ id, result, refusal }: Message): void;
    pause(): void;
    /** @param {Welcome} welcome */
    resume(welcome: Welcome): void;
    /** @param {string} reason */
    refuseAll(reason: string): void;
    #private;
}
/** @typedef {"connecting" | "connected" | "reconnecting" | "refused" | "closed"} Link A connection's state. */
/**
 * @typedef {object} View What a client wants to be sent. The server lowers what is past its limits.
 * @property {number} range Times each class's `far` radius; 0 for no agents.
 * @property {number} mapReach In metres; 0 for no map.
 * @property {string[]} hide The names of classes.
 */
/**
 * @typedef {object} Options
 * @property {string} [name]
 * @property {boolean} [spectate] Watch, with no ring of traffic and no body.
 * @property {ArrayLike<number>} [pos] Where to start, if not at the world's `start`.
 * @property {number} [heading]
 * @property {Partial<View>} [view]
 * @property {string | null} [token] In place of the link's.
 * @property {string} [secret] 16 or more random characters, by which a game knows the player again. By default the
 *   browser keeps one for each server.
 * @property {string} [profile] Chooses among the secrets that the browser keeps. Each is another player.
 * @property {string} [session] One that `Client.session` had before, to resume it after a reload. With this given, the
 *   player does not leave when the page does.
 */
/**
 * @typedef {{
 *   link: Link,
 *   welcome: Welcome,
 *   catalog: Catalog,
 *   roster: {joined: [number, string][], left: number[]},
 *   chunk: Chunk,
 *   snapshot: {tick: number, pace: number, sequence: number},
 *   event: GameEvent,
 *   refused: {reason: string},
 *   queued: {place: number},
 *   chat: ChatLine,
 *   horn: {player: number, pos: Position},
 *   "body.corrected": {pos: Position, heading: number},
 * }} Heard What a listener is given, by name. For any other of the server's events it is given the `data`.
 */
/** Joins a server, and rejoins it by itself. It is also the replica of what that server has sent. */
export class Client extends Replica {
    /**
     * @param {string | URL} link Such as "https://play.example.org/#token=TOKEN".
     * @param {Options} options
     */
    constructor(link?: string | URL, options?: Options);
    /** @type {Link} */
    link: Link;
    /** @type {string | null} Why the link is "refused" or "closed", which is for good. */
    refusal: string | null;
    /** @type {string | null} What is keeping it from connecting, in words for the user, while it tries again. */
    problem: string | null;
    /** @type {number | null} Its place in the server's queue, while it waits in one. */
    queued: number | null;
    /** @type {Readonly<View>} */
    view: Readonly<View>;
    bytesReceived: number;
    /** The server's web address, with no token. */
    address: URL;
    /** The secret that resumes this player. */
    session: string;
    /** Whether it is connected, or still trying to be. */
    get isOpen(): boolean;
    /**
     * Where the camera is: as `move` last set it, or else the world's start.
     * @returns {Position}
     */
    get position(): Position;
    /** An AbortSignal that fires when the client is closed or refused. */
    get lifetime(): AbortSignal;
    /**
     * Listens for one of the server's events, such as "chat" or "taxi.fare", or for a name in `Heard`.
     * @template {string} Name
     * @param {Name} name
     * @param {(value: Name extends keyof Heard ? Heard[Name] : any) => void} listener
     * @returns {() => void} What ends the listening.
     */
    on<Name extends string>(name: Name, listener: (value: Name extends keyof Heard ? Heard[Name] : any) => void): () => void;
    /**
     * Sets the camera, which the ring and the stream follow.
     * @param {ArrayLike<number>} pos
     */
    move(pos: ArrayLike<number>, heading?: number): void;
    /**
     * Sets the pose of the body that "observer.body" or "observer.take" gave.
     * @param {ArrayLike<number>} pos The centre of its footprint.
     * @param {number} heading
     * @param {number} speed
     * @param {number} now When it had that pose, by which the server smooths it for others.
     */
    moveBody(pos: ArrayLike<number>, heading: number, speed: number, now?: number): void;
    /** Stops reporting a body that the server has taken away, or its pose may be given to the next. */
    forgetBody(): void;
    /**
     * Changes what the server sends. Keys that are left out stay as they are.
     * @param {Partial<View>} view
     */
    setView({ range, mapReach, hide, ...others }: Partial<View>): void;
    /**
     * Sends a command, which is applied once even if the connection breaks on the way.
     * @param {string} name
     * @param {object} payload
     * @returns {Promise<any>} Its result, or a RefusedError.
     */
    command(name: string, payload?: object): Promise<any>;
    /**
     * Sends a query, which is sent again if the connection breaks on the way.
     * @param {string} name
     * @param {object} payload
     * @returns {Promise<any>} Its result, or a RefusedError.
     */
    query(name: string, payload?: object): Promise<any>;
    /**
     * The latest result of a query, or null before the first and after a refusal. Call it each frame: it asks when due.
     * @param {string} name
     * @param {object} [payload]
     * @param {number} every Seconds.
     */
    watch(name: string, payload?: object, every?: number): any;
    /**
     * Downloads from the server with this client's token. The browser's cache keeps what has not changed.
     * @param {string} path Such as "chunks/0_-1.glb".
     * @returns {Promise<Response>} One that is `ok`, or else a RefusedError whose `cause` is the status.
     */
    fetch(path: string): Promise<Response>;
    /**
     * A type's model as binary glTF, facing +Z with its footprint's centre at the origin.
     * @param {number | string} type An index into the catalog's types, or a name.
     */
    model(type: number | string): Promise<ArrayBuffer>;
    /**
     * A model, a sound or a picture that a type's components name.
     * @param {string} name
     */
    asset(name: string): Promise<ArrayBuffer>;
    /** Leaves now, with no grace period. */
    close(): void;
    #private;
}
/**
 * @template T
 * @typedef {object} SceneryHooks
 * @property {(glb: ArrayBuffer, name: string) => T | Promise<T>} load Puts a square in the scene. Its nodes are in place.
 * @property {(loaded: T, name: string) => void} unload Takes out what `load` gave: it is out of reach, or replaced.
 * @property {(error: unknown, name: string) => void} [failed] By default it goes to the console.
 * @property {string} [folder] Where the server has the models.
 */
/**
 * Downloads each square of the map as it comes within the client's `mapReach`, and again when it is edited.
 * @template T
 */
export class Scenery<T> {
    /**
     * @param {Client} client
     * @param {SceneryHooks<T>} hooks
     */
    constructor(client: Client, hooks: SceneryHooks<T>);
    /** @type {Map<string, T>} What `load` gave, by "COLUMN_ROW". */
    loaded: Map<string, T>;
    /** How many squares are still to be loaded. */
    get pending(): number;
    /** Stops, and unloads every square. */
    close(): void;
    #private;
}
/**
 * The x and z between which a chunk lies.
 */
export type Extent = {
    low: number[];
    high: number[];
    isFlat: boolean;
};
export type Position = [number, number, number];
/**
 * The server's answer to a hello.
 */
export type Welcome = {
    version: number;
    /**
     * The world's id.
     */
    world: string;
    name: string;
    /**
     * "spectator", "player" or "admin".
     */
    role: string;
    /**
     * Null for a spectator.
     */
    player: number | null;
    resumed: boolean;
    tick: number;
    tick_rate: number;
    snapshot_rate: number;
    start: Position;
    heading: number;
    /**
     * The least x and z, then the greatest.
     */
    bounds: [number, number, number, number];
    driving_side: string;
    /**
     * The map's credit, which a game must show.
     */
    attribution: string | null;
    /**
     * The largest message that the server takes.
     */
    message_bytes: number;
    /**
     * The m/s that no body may exceed.
     */
    body_speed?: number | undefined;
};
/**
 * A class of agents, such as cars, with the radii of its ring.
 */
export type ClassInfo = {
    name: string;
    /**
     * "drive", "rail", "walk" or "fly".
     */
    motion: string;
    near: number;
    far: number;
    keep: number;
};
/**
 * A type of agent, such as a sedan.
 */
export type TypeInfo = {
    name: string;
    /**
     * An index into the classes.
     */
    agent_class: number;
    role: string;
    length: number;
    width: number;
    height: number;
    components: Record<string, any>;
};
/**
 * What agents refer to by index.
 */
export type Catalog = {
    classes: ClassInfo[];
    types: TypeInfo[];
};
/**
 * Something that the server tells unasked.
 */
export type GameEvent = {
    name: string;
    tick: number;
    data: any;
};
/**
 * A map, or `{type: "snapshot"}`.
 */
export type Message = {
    type: string;
} & Record<string, any>;
/**
 * One lane's centre line and width.
 */
export type Strip = {
    key: string;
    /**
     * "0" unless it crosses one.
     */
    junction: string;
    /**
     * Its first point. The point's x is `points[3 * first]`.
     */
    first: number;
    count: number;
    width: number;
    speed: number;
    /**
     * One of `StripKind`.
     */
    kind: number;
    /**
     * One of `Line`.
     */
    leftLine: number;
    rightLine: number;
    bridge: boolean;
    tunnel: boolean;
};
/**
 * A signal, a sign or a crossing, on a lane's centre line.
 */
export type Mark = {
    lane: string;
    x: number;
    y: number;
    z: number;
    /**
     * Of the traffic that meets it.
     */
    heading: number;
    width: number;
    /**
     * With `offset`, `green` and `amber`, the plan that `lightOf` reads.
     */
    cycle: number;
    offset: number;
    green: number;
    amber: number;
    /**
     * One of `MarkKind`.
     */
    kind: number;
};
/**
 * A traffic light, in the world's coordinates.
 */
export type Signal = Mark & {
    light: number;
};
export type Shape = {
    first: number;
    count: number;
    base: number;
    height: number;
    kind: number;
};
export type Runway = {
    x: number;
    y: number;
    z: number;
    heading: number;
    length: number;
};
export type Station = {
    x: number;
    z: number;
    kind: number;
};
export type Street = {
    x: number;
    z: number;
    heading: number;
    name: number;
    rank: number;
};
/**
 * What the map says of a building.
 */
export type Look = {
    /**
     * As in its shape.
     */
    first: number;
    /**
     * 0xRRGGBB, or -1 for any.
     */
    color: number;
    roofColor: number;
    /**
     * Above the walls, or 0 for any.
     */
    roofHeight: number;
    /**
     * One of `Roof`.
     */
    roof: number;
};
/**
 * A line on the screen, a marker or a route. A place is [x, y, z], or [x, z] on the ground.
 */
export type Item = {
    text?: string | undefined;
    at?: number[] | undefined;
    agent?: number | undefined;
    route?: number[][] | undefined;
    /**
     * Such as "#ffcc00".
     */
    color?: string | undefined;
};
/**
 * A key that sends a command.
 */
export type GameKey = {
    key: string;
    label: string;
    command: string;
    role: string;
};
/**
 * The server's own has no player.
 */
export type ChatLine = {
    player: number | null;
    name: string | null;
    text: string;
};
/**
 * The clock and the weather that all of a world's clients share.
 */
export type Sky = {
    /**
     * The hour at tick 0.
     */
    start_hour: number;
    /**
     * How long a day takes, if the clock runs.
     */
    day_seconds: number | null;
    /**
     * From 0 to 1.
     */
    rain: number;
    /**
     * From 0 to 1.
     */
    fog: number;
};
export type Pending = {
    text: string;
    isCommand: boolean;
    wasSent: boolean;
    resolve: (result: any) => void;
    reject: (error: Error) => void;
};
/**
 * A connection's state.
 */
export type Link = "connecting" | "connected" | "reconnecting" | "refused" | "closed";
/**
 * What a client wants to be sent. The server lowers what is past its limits.
 */
export type View = {
    /**
     * Times each class's `far` radius; 0 for no agents.
     */
    range: number;
    /**
     * In metres; 0 for no map.
     */
    mapReach: number;
    /**
     * The names of classes.
     */
    hide: string[];
};
export type Options = {
    name?: string | undefined;
    /**
     * Watch, with no ring of traffic and no body.
     */
    spectate?: boolean | undefined;
    /**
     * Where to start, if not at the world's `start`.
     */
    pos?: ArrayLike<number> | undefined;
    heading?: number | undefined;
    view?: Partial<View> | undefined;
    /**
     * In place of the link's.
     */
    token?: string | null | undefined;
    /**
     * 16 or more random characters, by which a game knows the player again. By default the
     * browser keeps one for each server.
     */
    secret?: string | undefined;
    /**
     * Chooses among the secrets that the browser keeps. Each is another player.
     */
    profile?: string | undefined;
    /**
     * One that `Client.session` had before, to resume it after a reload. With this given, the
     * player does not leave when the page does.
     */
    session?: string | undefined;
};
/**
 * What a listener is given, by name. For any other of the server's events it is given the `data`.
 */
export type Heard = {
    link: Link;
    welcome: Welcome;
    catalog: Catalog;
    roster: {
        joined: [number, string][];
        left: number[];
    };
    chunk: Chunk;
    snapshot: {
        tick: number;
        pace: number;
        sequence: number;
    };
    event: GameEvent;
    refused: {
        reason: string;
    };
    queued: {
        place: number;
    };
    chat: ChatLine;
    horn: {
        player: number;
        pos: Position;
    };
    "body.corrected": {
        pos: Position;
        heading: number;
    };
};
export type SceneryHooks<T> = {
    /**
     * Puts a square in the scene. Its nodes are in place.
     */
    load: (glb: ArrayBuffer, name: string) => T | Promise<T>;
    /**
     * Takes out what `load` gave: it is out of reach, or replaced.
     */
    unload: (loaded: T, name: string) => void;
    /**
     * By default it goes to the console.
     */
    failed?: ((error: unknown, name: string) => void) | undefined;
    /**
     * Where the server has the models.
     */
    folder?: string | undefined;
};
/** Where something is, and how it moves there. */
declare class Pose {
    /** With `y` and `z`, the centre of the footprint. */
    x: number;
    y: number;
    z: number;
    heading: number;
    /** Nose up is positive. A walker who has fallen has ±π/2. */
    pitch: number;
    speed: number;
    /** In rad/m, positive to the left. */
    curvature: number;
    /** Metres since it entered, for wheels and strides. */
    odometer: number;
}
export {};
