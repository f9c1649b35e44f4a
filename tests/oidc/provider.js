// A real OpenID provider on loopback, whose sign-in page asks only for a name.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

/** Takes a port now, since the collector's config needs the issuer before its own URL is known. */
export async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  // Not the collector's 127.0.0.1, so that the browser really comes back from another site.
  return { server, issuer: `http://localhost:${port}` };
}

/**
 * @param {{server: import("node:http").Server, issuer: string}} place
 * @param {{secret: string, redirect: string}} client
 * @param {Map<string, string[]>} groups Each person's, as they are at each sign-in.
 */
export function provide({ server, issuer }, client, groups) {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "hooktrail", client_secret: client.secret, redirect_uris: [client.redirect] }],
    jwks: { keys: [key.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groups.get(sub) }),
    }),
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    const url = new URL(request.url ?? "/", issuer);
    if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
    const accountId = url.searchParams.get("login");
    if (!accountId) {
      return response.setHeader("content-type", "text/html").end("<form><input name=login></form>");
    }
    const grant = new provider.Grant({ accountId, clientId: "hooktrail" });
    grant.addOIDCScope("openid email groups");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
}
