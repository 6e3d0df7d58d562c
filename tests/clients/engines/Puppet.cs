// A game that does what each line of its input says, and answers with a line of its state.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using Lanelife;

static class Puppet
{
    static Client client;
    static List<object> events, outcomes;
    static readonly List<long> gone = new List<long>();

    static void Main()
    {
        // As for a player who writes a half as 0,5.
        var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
        culture.NumberFormat.NumberDecimalSeparator = ",";
        CultureInfo.DefaultThreadCurrentCulture = CultureInfo.CurrentCulture = culture;
        Console.InputEncoding = Console.OutputEncoding = new UTF8Encoding(false);
        var orders = new BlockingCollection<string>();
        new Thread(() =>
        {
            for (string read; (read = Console.ReadLine()) != null;) orders.Add(read);
            orders.CompleteAdding();
        }).Start();
        while (!orders.IsCompleted)
        {
            string line;
            if (orders.TryTake(out line, 16)) Console.WriteLine(Answer(Value.Parse(line)));
            var news = client?.Poll() ?? new List<GameEvent>();
            foreach (var each in news) events.Add(new Payload { ["name"] = each.Name, ["data"] = each.Data });
        }
        client?.Dispose();
        ExitAtOnce(0);
    }

    // Mono's own shutdown races with its thread pool, and hangs about once in 150 runs. So does Environment.Exit.
    [DllImport("libc", EntryPoint = "_exit")]
    static extern void ExitAtOnce(int status);

    static string Answer(Value order)
    {
        try
        {
            return Value.ToJson(new Payload { ["result"] = Act(order) });
        }
        catch (Exception error) when (error is FormatException || error is ArgumentException)
        {
            return Value.ToJson(new Payload { ["error"] = error.Message });
        }
    }

    static object Act(Value order)
    {
        var payload = order["payload"].Keys.ToDictionary(key => key, key => (object)order["payload"][key]);
        switch (order["do"].Text)
        {
            case "vectors": return Vectors.Replay(order["file"].Text);
            case "axes": return Axes.Convert(order["pos"].Point, order["heading"].Number, order["pitch"].Number);
            case "read_link":
                var link = new WebLink(order["link"].Text);
                return new[] { link.Address.AbsoluteUri, link.Token };
            case "join": Join(order["link"].Text, order["options"]); return null;
            case "command": return Note(() => client.Command(order["name"].Text, payload));
            case "query": return Note(() => client.Query(order["name"].Text, payload));
            case "send_nan":
                return Note(() => client.Command("chat.say", new Payload { ["text"] = new[] { float.NaN } }));
            case "say_half_an_emoji":
                return Note(() => client.Command("chat.say", new Payload { ["text"] = "a🚕".Substring(0, 2) }));
            case "model": return Note(async () => Convert.ToBase64String(await client.Model(order["type"].Int)));
            case "scenery": return Note(async () => Convert.ToBase64String(await client.Scenery(order["chunk"].Text)));
            case "move": client.Move(order["pos"].Point); return null;
            case "move_body":
                client.MoveBody(order["pos"].Point, order["heading"].Number, order["speed"].Number);
                return null;
            case "forget_body": client.ForgetBody(); return null;
            case "hide":
                client.SetView(new View { Hide = order["hide"].Items.Select(each => each.Text).ToArray() });
                return null;
            case "close": client.Dispose(); return null;
            case "state": return State();
            default: throw new NotSupportedException(order.ToString());
        }
    }

    static void Join(string link, Value options)
    {
        client?.Dispose();
        events = new List<object>();
        outcomes = new List<object>();
        client = new Client(link, new ClientOptions
        {
            Name = options["name"].Text, Spectate = options["spectate"].Bool, Secret = options["secret"].Text,
            Session = options["session"].Text, Start = options["pos"].IsNull ? (Point?)null : options["pos"].Point,
        });
        gone.Clear();
        client.AgentGone += agent => gone.Add(agent.Id);
    }

    static int Note<T>(Func<Task<T>> ask)
    {
        var outcome = new ConcurrentDictionary<string, object>();
        outcomes.Add(outcome);
        Await(ask, outcome);
        return outcomes.Count - 1;
    }

    static async void Await<T>(Func<Task<T>> ask, IDictionary<string, object> outcome)
    {
        try
        {
            outcome["result"] = await ask();
        }
        catch (Exception error) when (error is RefusedException || error is ArgumentException)
        {
            outcome["refusal"] = error.Message;
        }
    }

    static Payload State() => new Payload
    {
        ["link"] = client.Link.ToString().ToLowerInvariant(), ["refusal"] = client.Refusal,
        ["problem"] = client.Problem,
        ["queued"] = client.Queued, ["session"] = client.Session,
        ["welcome"] = client.Welcome?.Fields, ["sequence"] = client.Sequence,
        ["players"] = client.Players, ["shown"] = client.Game.Shown, ["chunks"] = client.Chunks.Keys,
        ["agents"] = client.Agents().Select(it => new Payload
        {
            ["id"] = it.Id, ["owner"] = it.Owner, ["x"] = it.X, ["z"] = it.Z, ["footing"] = (int)it.Footing,
        }),
        ["events"] = events, ["outcomes"] = outcomes, ["gone"] = gone,
    };
}
