// Commands and queries that wait for their reply.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading.Tasks;

namespace Lanelife
{
    /// <summary>A session's requests. They are sent in order, and again after a reconnection.</summary>
    sealed class Requests
    {
        const int MostInFlight = 200; // more could overflow the server's memory of its replies

        sealed class Pending
        {
            public readonly TaskCompletionSource<Value> Outcome = new TaskCompletionSource<Value>();
            public long Id;
            public string Text, Refusal;
            public bool IsCommand, WasSent;
            public Value Result;
        }

        readonly string session;
        readonly Action<string> send;
        readonly Dictionary<long, Pending> inFlight = new Dictionary<long, Pending>();
        readonly Queue<Pending> answered = new Queue<Pending>();
        readonly Queue<Pending> unsent = new Queue<Pending>();
        Welcome welcome; // null while there is no connection
        // From the time, so that ids still rise in a game that resumes its session after a restart of its own.
        long lastId = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds() * 1000;

        public Requests(string session, Action<string> send)
        {
            this.session = session;
            this.send = send;
        }

        public Task<Value> Ask(string type, string name, IDictionary<string, object> payload)
        {
            if (name == null) throw new ArgumentNullException(nameof(name));
            var pending = new Pending { Id = ++lastId, IsCommand = type == "command" };
            var fields = new Payload { ["type"] = type, ["session"] = session, ["id"] = pending.Id, ["name"] = name };
            fields["payload"] = payload ?? new Payload();
            pending.Text = JsonPrinter.Print(fields, type);
            unsent.Enqueue(pending);
            Flush();
            return pending.Outcome.Task;
        }

        public void Answer(Value reply)
        {
            Pending pending;
            if (!inFlight.TryGetValue(reply["id"].Long, out pending)) return;
            inFlight.Remove(pending.Id);
            pending.Result = reply["result"];
            Settle(pending, reply["refusal"].Text);
            Flush();
        }

        public void Pause() => welcome = null;

        public void Resume(Welcome given)
        {
            welcome = given;
            foreach (var pending in TakeAll())
            {
                var isLost = pending.IsCommand && pending.WasSent && !welcome.Resumed;
                if (isLost) Settle(pending, "the session was lost: the command may or may not have been applied");
                else unsent.Enqueue(pending);
            }
            Flush();
        }

        public void RefuseAll(string reason)
        {
            foreach (var pending in TakeAll()) Settle(pending, reason);
        }

        /// <summary>
        /// Completes the tasks of those that have an answer. The code that awaits them may run inside this call.
        /// </summary>
        public void Complete()
        {
            while (answered.Count > 0)
            {
                var pending = answered.Dequeue();
                if (pending.Refusal == null) pending.Outcome.SetResult(pending.Result);
                else pending.Outcome.SetException(new RefusedException(pending.Refusal));
            }
        }

        List<Pending> TakeAll()
        {
            var all = inFlight.Values.OrderBy(each => each.Id).Concat(unsent).ToList();
            inFlight.Clear();
            unsent.Clear();
            return all;
        }

        void Settle(Pending pending, string refusal)
        {
            pending.Refusal = refusal;
            answered.Enqueue(pending);
        }

        void Flush()
        {
            while (welcome != null && unsent.Count > 0 && inFlight.Count < MostInFlight)
            {
                var pending = unsent.Dequeue();
                int size = Encoding.UTF8.GetByteCount(pending.Text), limit = welcome.Fields["message_bytes"].Int;
                if (size > limit)
                {
                    Settle(pending, $"the message has {size} bytes, and the limit is {limit}");
                    continue;
                }
                pending.WasSent = true;
                inFlight[pending.Id] = pending;
                send(pending.Text);
            }
        }
    }
}
