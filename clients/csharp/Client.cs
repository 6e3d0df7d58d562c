// A connection to a server's web address that never blocks. Call Poll once a frame.
using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Text.RegularExpressions;
using System.Threading.Tasks;

namespace Lanelife
{
    /// <summary>The state of a client's connection. The last two are for good.</summary>
    public enum LinkState { Connecting, Connected, Reconnecting, Refused, Closed }

    /// <summary>
    /// Joins a server, and rejoins it by itself. It is also the replica of what that server has sent. Use it from one
    /// thread.
    /// </summary>
    public sealed class Client : Replica, IDisposable
    {
        const int Version = 1, MostUnsent = 20;
        const double ReportSeconds = 0.05, FirstRetrySeconds = 0.25, LastRetrySeconds = 3;
        // After this long with no message it connects afresh. On a phone's link, one chunk may take seconds.
        const double SilenceSeconds = 6;
        static readonly string[] NewBody = { "observer.body", "observer.take", "observer.release", "player.teleport" };
        readonly WebLink server;
        readonly Payload hello;
        readonly Requests requests;
        readonly Report report = new Report();
        readonly List<GameEvent> events = new List<GameEvent>();
        readonly Random random = new Random();
        Payload view;
        Connection connection;
        HttpClient downloads;
        double heard, nextReport, nextDial, retrySeconds = FirstRetrySeconds;

        /// <summary>Starts to join by a link, such as "https://play.example.org/#token=TOKEN".</summary>
        public Client(string link, ClientOptions options = null)
        {
            options = options ?? new ClientOptions();
            server = new WebLink(link);
            Session = options.Session ?? WebLink.RandomSecret();
            if (!Regex.IsMatch(Session, "^([0-9a-fA-F]{2}){16,}$"))
            {
                throw new ArgumentException("session: expected what RandomSecret gives");
            }
            hello = new Payload
            {
                ["type"] = "hello", ["version"] = Version, ["tolerant"] = true, ["session"] = Session,
                ["token"] = server.Token,
                ["name"] = options.Name ?? "", ["spectate"] = options.Spectate,
                ["secret"] = options.Secret == null ? null : server.SecretFor(options.Secret),
            };
            requests = new Requests(Session, text => connection.Send(text));
            SetView(options.View);
            if (options.Start.HasValue) Move(options.Start.Value, options.Heading);
            Dial();
        }

        /// <summary>The state of its connection.</summary>
        public LinkState Link { get; private set; }
        /// <summary>Why it was refused or closed, or null while it is connected or still trying.</summary>
        public string Refusal { get; private set; }
        /// <summary>What is keeping it from connecting, in words for the user, or null.</summary>
        public string Problem { get; private set; }
        /// <summary>Its place in the server's queue, while it waits in one.</summary>
        public int? Queued { get; private set; }
        /// <summary>The secret that resumes this player.</summary>
        public string Session { get; }

        /// <summary>
        /// Takes in what has arrived, completes the tasks of requests, and reports the poses when that is due.
        /// It returns the new events, in a list that the next call reuses.
        /// </summary>
        public List<GameEvent> Poll()
        {
            events.Clear();
            if (connection != null) Receive(connection);
            var now = Monotonic.Now;
            if (connection == null && Refusal == null && now >= nextDial) Dial();
            // A report that waits behind others is of no use by the time that it arrives.
            if (Link == LinkState.Connected && now >= nextReport && connection.Unsent < MostUnsent)
            {
                nextReport = Math.Max(nextReport + ReportSeconds, now);
                connection.Send(report.Take(Sequence));
            }
            requests.Complete();
            return events;
        }

        /// <summary>Sets the camera, which the ring and the stream follow.</summary>
        public void Move(Point place, double heading = 0) => report.SetCamera(place, heading);

        /// <summary>
        /// Sets the pose of the body that "observer.body" or "observer.take" gave: the centre of its footprint.
        /// <paramref name="now"/> is when it had that pose, by which the server smooths it for others.
        /// </summary>
        public void MoveBody(Point place, double heading, double speed, double? now = null) =>
            report.SetBody(place, heading, speed, now ?? Monotonic.Now);

        /// <summary>Stops reporting a body that the server has taken away, or its pose may be given to the next.</summary>
        public void ForgetBody() => report.ForgetBody();

        /// <summary>Changes what the server sends.</summary>
        public void SetView(View wanted)
        {
            if (!Point.IsFinite(wanted.Range + wanted.MapReach))
            {
                throw new ArgumentException("view: Range and MapReach are finite numbers");
            }
            hello["view"] = wanted.Fields();
            view = wanted.Fields();
            view["type"] = "view";
            if (Link == LinkState.Connected) Send(view);
        }

        /// <summary>Sends a command, which is applied once even if the connection breaks on the way.</summary>
        /// <returns>
        /// Its result or a <see cref="RefusedException"/>, at a later <see cref="Poll"/>. Await it, and never block on
        /// it.
        /// </returns>
        public Task<Value> Command(string name, IDictionary<string, object> payload = null)
        {
            if (Array.IndexOf(NewBody, name) >= 0) report.ForgetBody();
            return Ask("command", name, payload);
        }

        /// <summary>
        /// Sends a query, which is sent again if the connection breaks on the way. It ends as a command does.
        /// </summary>
        public Task<Value> Query(string name, IDictionary<string, object> payload = null) =>
            Ask("query", name, payload);

        /// <summary>A type's model as binary glTF, facing +Z with its footprint's centre at the origin.</summary>
        public Task<byte[]> Model(int type) => Download("types", Catalog.Types[type].Name + ".glb");

        /// <summary>
        /// A square of the map as binary glTF, by a key of <see cref="Replica.Chunks"/>. Its nodes are in place.
        /// </summary>
        public Task<byte[]> Scenery(string chunk) => Download("chunks", chunk + ".glb");

        /// <summary>A model, a sound or a picture that a type's components name.</summary>
        public Task<byte[]> Asset(string name) => Download("assets", name);

        /// <summary>Leaves now, with no grace period.</summary>
        public void Dispose()
        {
            if (Refusal != null) return;
            var isConnected = Link == LinkState.Connected;
            if (isConnected) Send(new Payload { ["type"] = "goodbye", ["session"] = Session });
            End(LinkState.Closed, "the client is closed", isConnected);
            requests.Complete();
        }

        void Dial()
        {
            connection = new Connection(server.Address);
            heard = Monotonic.Now;
            Greet();
        }

        void Greet()
        {
            report.AddPlace(hello);
            Send(hello);
        }

        void Send(Payload message) => connection.Send(Value.ToJson(message));

        void Receive(Connection from)
        {
            var failure = from.Failure; // read first, so that a refusal that came before it is heard
            Arrival arrival;
            while (connection == from && from.Arrivals.TryDequeue(out arrival))
            {
                heard = Monotonic.Now;
                if (arrival.Bytes != null) Feed(arrival.Bytes, arrival.Time);
                else Handle(arrival.Map);
            }
            if (connection != from) return;
            if (failure != null || Monotonic.Now - heard > SilenceSeconds) DialLater(failure ?? "is the server up?");
        }

        void DialLater(string cause)
        {
            HangUp(false);
            LoseLink();
            Problem = $"no answer from {server.Address.Authority}: {cause}";
            Queued = null;
            // At random, or all the players of a server that restarts would come back in the same instant.
            nextDial = Monotonic.Now + retrySeconds * (0.5 + random.NextDouble() / 2);
            retrySeconds = Math.Min(retrySeconds * 2, LastRetrySeconds);
        }

        void Handle(Value message)
        {
            Feed(message);
            switch (message["type"].Content as string)
            {
                case "welcome":
                    Link = LinkState.Connected;
                    Problem = null;
                    Queued = null;
                    retrySeconds = FirstRetrySeconds;
                    if (!Welcome.Resumed) report.ForgetBody();
                    Send(view);
                    requests.Resume(Welcome);
                    break;
                case "reply":
                    requests.Answer(message);
                    break;
                case "event":
                    Hear(new GameEvent(message["name"].Text, message["tick"].Long, message["data"]));
                    break;
                case "refused":
                    if (message["final"].Bool) End(LinkState.Refused, message["reason"].Text, false);
                    else events.Add(new GameEvent("refused", Tick, message));
                    break;
                case "rejoin":
                    if (Link == LinkState.Connected) Greet();
                    LoseLink();
                    break;
            }
        }

        void Hear(GameEvent news)
        {
            if (news.Name == "body.corrected") report.ForgetBody();
            if (news.Name == "queued")
            {
                Queued = news.Data["place"].Int;
                Problem = null;
            }
            if (news.Name != "marked") events.Add(news); // several a second, which the replica keeps
        }

        Task<Value> Ask(string type, string name, IDictionary<string, object> payload) =>
            Refusal == null
                ? requests.Ask(type, name, payload)
                : Task.FromException<Value>(new RefusedException(Refusal));

        async Task<byte[]> Download(string folder, string file)
        {
            if (Refusal != null) throw new RefusedException(Refusal);
            downloads = downloads ?? OpenDownloads();
            var path = $"{folder}/{Uri.EscapeDataString(file)}";
            using (var response = await downloads.GetAsync(path).ConfigureAwait(false))
            {
                if (response.IsSuccessStatusCode)
                {
                    return await response.Content.ReadAsByteArrayAsync().ConfigureAwait(false);
                }
                var reason = await response.Content.ReadAsStringAsync().ConfigureAwait(false);
                throw new RefusedException($"{folder}/{file}: {reason.Trim()}");
            }
        }

        HttpClient OpenDownloads()
        {
            var handler = new HttpClientHandler
            {
                AutomaticDecompression = DecompressionMethods.GZip, UseProxy = !server.Address.IsLoopback,
            };
            var opened = new HttpClient(handler) { BaseAddress = server.Address };
            var bearer = server.Token == null ? null : new AuthenticationHeaderValue("Bearer", server.Token);
            opened.DefaultRequestHeaders.Authorization = bearer;
            return opened;
        }

        void LoseLink()
        {
            requests.Pause();
            if (Link == LinkState.Connected) Link = LinkState.Reconnecting;
        }

        void HangUp(bool lingers)
        {
            connection?.Close(lingers);
            connection = null;
        }

        void End(LinkState link, string reason, bool lingers)
        {
            Link = link;
            Refusal = reason;
            Problem = null;
            Queued = null;
            HangUp(lingers);
            downloads?.Dispose();
            requests.RefuseAll(reason);
        }
    }
}
