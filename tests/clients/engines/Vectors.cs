// Replays the test vectors, and gives what the library makes of them.
using System;
using System.Collections;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using Lanelife;

static class Vectors
{
    public static Payload Replay(string file)
    {
        var vectors = Value.Parse(File.ReadAllText(file));
        var columns = vectors["columns"].Items.Select(each => each.Text).ToArray();
        var found = new Payload
        {
            ["secrets"] = vectors["secrets"].Items
                .Select(each => new WebLink(each["link"].Text).SecretFor(each["secret"].Text)),
        };
        foreach (var each in vectors["cases"].Items)
        {
            var replica = new Replica();
            found[each["name"].Text] = each["steps"].Items
                .Select(step => Value.Parse(Value.ToJson(Take(step, replica, columns)))).ToList();
        }
        return found;
    }

    static object Take(Value step, Replica replica, string[] columns)
    {
        var now = step["now"].Number;
        if (!step["expect"].IsNull)
        {
            return step["expect"].Keys.ToDictionary(name => name, name => Read(name, replica, now, columns));
        }
        try
        {
            if (step["text"].IsNull) replica.Feed(Convert.FromBase64String(step["binary"].Text), now);
            else replica.Feed(Value.Parse(step["text"].Text));
            return false;
        }
        catch (ProtocolException)
        {
            return true;
        }
    }

    static object Read(string name, Replica replica, double now, string[] columns)
    {
        var game = replica.Game;
        switch (name)
        {
            case "tick": return replica.TickAt(now);
            case "sequence": return replica.Sequence;
            case "pace": return replica.Pace;
            case "agents": return Rows(replica.Agents(now), columns);
            case "exact": return Rows(replica.AgentsAt(replica.Tick), columns);
            case "players": return replica.Players;
            case "top_speeds": return Enumerable.Range(0, replica.Catalog.Types.Count).Select(replica.TopSpeed);
            case "chunks": return replica.Chunks.ToDictionary(each => each.Key, each => Tables(each.Value));
            case "signals":
                return replica.Signals(now).OrderBy(each => each.Place.X)
                    .Select(each => new[] { each.Place.X, each.Place.Y, each.Place.Z, (int)each.Light });
            case "sky": return new[] { replica.Hour(now), replica.Sky.Rain, replica.Sky.Fog };
            case "game":
                return new Payload
                {
                    ["shown"] = game.Shown.Select(each => new object[] { each.Key, each.Value }), ["chat"] = game.Chat,
                    ["marked"] = game.Marked, ["keys"] = game.Keys,
                    ["sight"] = game.Sight, ["teleports"] = game.Teleports,
                };
            default: throw new ArgumentException(name);
        }
    }

    static object Rows(List<Agent> agents, string[] columns) =>
        agents.OrderBy(agent => agent.Id).Select(Fields).Select(fields => columns.Select(name => fields[name]));

    static object Tables(Chunk chunk)
    {
        var fields = Fields(chunk);
        fields["ground_corner"] = new[] { chunk.GroundCorner.X, chunk.GroundCorner.Z };
        fields.Remove("name");
        fields.Remove("corner");
        return fields;
    }

    static Dictionary<string, object> Fields(object record) =>
        record.GetType().GetFields().Where(field => !field.IsStatic).ToDictionary(
        field => Regex.Replace(field.Name, "(?<=.)[A-Z]", "_$0").ToLowerInvariant(),
        field => Plain(field.GetValue(record)));

    static object Plain(object value)
    {
        if (value is Enum) return Convert.ToInt32(value);
        return value is object[] && !(value is string[]) ? ((IEnumerable)value).Cast<object>().Select(Fields) : value;
    }
}
