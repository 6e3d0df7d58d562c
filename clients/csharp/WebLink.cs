// Reads a link, and makes the secrets of a session and of a lasting player.
using System;
using System.Linq;
using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;

namespace Lanelife
{
    /// <summary>A server's web address, with the token that a client needs to join it.</summary>
    public sealed class WebLink
    {
        const int SecretBytes = 16;
        const string Form = "a link looks like https://HOST/#token=TOKEN";

        /// <summary>With no token.</summary>
        public readonly Uri Address;
        /// <summary>Null for a guest.</summary>
        public readonly string Token;

        /// <summary>Throws a FormatException, which never repeats the link, for one that cannot be used.</summary>
        public WebLink(string link)
        {
            var text = Regex.Replace(link ?? "", "^[\\s\uFEFF\"'<]+|[\\s\"'>]+$", "");
            if (Matches(text, "^(lanelife|tcp):"))
            {
                throw new FormatException(
                    "that is an invite for the desktop: ask for the link that `lanelife ctl invite` gives with it");
            }
            var hasScheme = Matches(text, "^[a-z]+://");
            var url = Parse(hasScheme ? Regex.Replace(text, "^[wW][sS]", "http") : "http://" + text);
            if (Matches(url.Query, "[?&]token="))
            {
                throw new FormatException($"a token goes after the #, where no log sees it: {Form}");
            }
            if (url.Scheme == "http" && !url.IsLoopback)
            {
                if (hasScheme)
                {
                    throw new FormatException(
                        "beyond this machine a link starts with https://, or anyone could read its token");
                }
                url = Parse("https://" + text);
            }
            var folder = Regex.Replace(url.AbsolutePath, "/(ws|[^/]*\\.html?)?$", "");
            Address = new Uri(url.GetLeftPart(UriPartial.Authority) + folder + "/");
            var token = Regex.Match(url.Fragment, "[#&]token=([^&]+)");
            Token = token.Success ? Uri.UnescapeDataString(token.Groups[1].Value) : null;
        }

        /// <summary>16 random bytes in hexadecimal, as a session or a secret is.</summary>
        public static string RandomSecret()
        {
            var bytes = new byte[SecretBytes];
            using (var random = RandomNumberGenerator.Create()) random.GetBytes(bytes);
            return ToHex(bytes);
        }

        /// <summary>
        /// What this server is told of a secret, from which it cannot work out what any other is told.
        /// </summary>
        public string SecretFor(string secret)
        {
            if (secret.Length < SecretBytes)
            {
                throw new ArgumentException($"secret: expected {SecretBytes} or more random characters");
            }
            var server = $"address {(Address.IsLoopback ? "localhost" : Address.IdnHost)} {Address.Port}";
            using (var hmac = new HMACSHA256(Encoding.UTF8.GetBytes(secret)))
            {
                return ToHex(hmac.ComputeHash(Encoding.UTF8.GetBytes(server)));
            }
        }

        static Uri Parse(string text)
        {
            Uri url;
            if (Uri.TryCreate(text, UriKind.Absolute, out url) && Matches(url.Scheme, "^https?$") && url.UserInfo == "")
            {
                return url;
            }
            throw new FormatException(Form);
        }

        static bool Matches(string text, string pattern) =>
            Regex.IsMatch(text, pattern, RegexOptions.IgnoreCase | RegexOptions.CultureInvariant);

        static string ToHex(byte[] bytes) => string.Concat(bytes.Select(each => each.ToString("x2")));
    }
}
