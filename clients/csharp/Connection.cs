// One WebSocket, which is read and written off the game's thread.
using System;
using System.Collections.Concurrent;
using System.IO;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Lanelife
{
    /// <summary>A message from the server: a binary frame, or else the map of a text frame.</summary>
    struct Arrival
    {
        public byte[] Bytes;
        public Value Map;
        public double Time;
    }

    /// <summary>Connects, and then fills a queue with what arrives. What is sent meanwhile waits.</summary>
    sealed class Connection
    {
        const string Subprotocol = "lanelife.v1.json";
        const int ReadBytes = 1 << 16, MostMessageBytes = 64 << 20, ClosingMilliseconds = 200;
        public readonly ConcurrentQueue<Arrival> Arrivals = new ConcurrentQueue<Arrival>();
        /// <summary>Why it has ended, or null. It is set after the last arrival.</summary>
        public volatile string Failure;
        readonly ClientWebSocket socket = new ClientWebSocket();
        readonly CancellationTokenSource ended = new CancellationTokenSource();
        Task sending; // the last of a chain, since a socket takes one message at a time
        int unsent;

        public Connection(Uri address)
        {
            socket.Options.AddSubProtocol(Subprotocol);
            if (address.IsLoopback) socket.Options.Proxy = null;
            var url = new Uri("ws" + new Uri(address, "ws").AbsoluteUri.Substring("http".Length));
            var connecting = sending = Task.Run(() => socket.ConnectAsync(url, ended.Token));
            Task.Run(() => Receive(connecting));
        }

        public int Unsent => Volatile.Read(ref unsent);

        // The encoder replaces half a character, such as Substring leaves of an emoji.
        public void Send(string text) => Send(Encoding.UTF8.GetBytes(text), WebSocketMessageType.Text);

        public void Send(byte[] bytes, WebSocketMessageType type = WebSocketMessageType.Binary)
        {
            Interlocked.Increment(ref unsent);
            sending = SendAfter(sending, bytes, type);
        }

        /// <summary>With <paramref name="lingers"/>, it gives the last message a moment to leave.</summary>
        public void Close(bool lingers)
        {
            if (lingers) sending.Wait(ClosingMilliseconds);
            ended.Cancel();
            socket.Dispose();
        }

        async Task SendAfter(Task before, byte[] bytes, WebSocketMessageType type)
        {
            try
            {
                await before.ConfigureAwait(false);
                await socket.SendAsync(new ArraySegment<byte>(bytes), type, true, ended.Token).ConfigureAwait(false);
            }
            catch (Exception)
            {
                // The reader finds the same fault, once it has read all that came before it.
            }
            Interlocked.Decrement(ref unsent);
        }

        async Task Receive(Task connecting)
        {
            try
            {
                await connecting.ConfigureAwait(false);
                var buffer = new ArraySegment<byte>(new byte[ReadBytes]);
                var message = new MemoryStream();
                while (true)
                {
                    var part = await socket.ReceiveAsync(buffer, ended.Token).ConfigureAwait(false);
                    if (part.MessageType == WebSocketMessageType.Close)
                    {
                        throw new IOException("the server closed the connection");
                    }
                    message.Write(buffer.Array, 0, part.Count);
                    if (message.Length > MostMessageBytes) throw new ProtocolException("a message is too large");
                    if (!part.EndOfMessage) continue;
                    Deliver(message.ToArray(), part.MessageType);
                    message.SetLength(0);
                }
            }
            catch (Exception error)
            {
                Failure = error.GetBaseException().Message;
            }
        }

        void Deliver(byte[] bytes, WebSocketMessageType type)
        {
            var arrival = new Arrival { Time = Monotonic.Now };
            if (type == WebSocketMessageType.Text) arrival.Map = Value.Parse(Encoding.UTF8.GetString(bytes));
            else arrival.Bytes = bytes;
            Arrivals.Enqueue(arrival);
        }
    }
}
