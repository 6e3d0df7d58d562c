// Times the C# library on the frames of a file, and prints its figures as JSON.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Lanelife;

static class Libraries
{
    static void Main(string[] arguments)
    {
        var replica = new Replica();
        List<double> feeds = new List<double>(), frames = new List<double>();
        double now = 0;
        foreach (var step in Value.Parse(File.ReadAllText(arguments[0])).Items)
        {
            now = step["now"].Number;
            var bytes = Convert.FromBase64String(step["binary"].Text ?? "");
            if (step["text"].IsNull) feeds.Add(Time(() => replica.Feed(bytes, now)));
            else replica.Feed(Value.Parse(step["text"].Text));
            for (var frame = 0; frame < 3; frame++) frames.Add(Time(() => replica.Agents(now + frame / 60.0)));
        }
        var before = GC.GetAllocatedBytesForCurrentThread();
        for (var frame = 0; frame < 1000; frame++) replica.Agents(now + frame / 1e4);
        var allocated = (GC.GetAllocatedBytesForCurrentThread() - before) / 1000.0;
        Console.WriteLine(Value.ToJson(new Payload
        {
            ["agents"] = replica.Agents(now).Count, ["frame_ms"] = Median(frames),
            ["snapshot_ms"] = Median(feeds), ["bytes_per_frame"] = allocated,
        }));
    }

    static double Time(Action work)
    {
        var began = Monotonic.Now;
        work();
        return (Monotonic.Now - began) * 1000;
    }

    static double Median(List<double> values) =>
        Math.Round(values.OrderBy(each => each).ElementAt(values.Count / 2), 3);
}
