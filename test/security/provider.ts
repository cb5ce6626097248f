/** A real OpenID Connect provider. It is at `localhost` and the gateway at `127.0.0.1`, so a browser sees two sites. */
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { SignJWT } from "jose";
import Provider from "oidc-provider";

export const CLIENT_SECRET = "client-secret-3f9a/+1c7e5b2d8046";
export const AUDIENCE = "https://flows.example.com";

const PEOPLE = {
  ada: { email: "ada@example.com", email_verified: true, groups: ["staff", "finance"] },
  guest: { email: "guest@example.com", email_verified: true, groups: [] },
};

const LOGIN_PAGE = `<!doctype html><title>Example</title>
<form><label>Account <input name="account"></label><button>Continue</button><button name="cancel">Cancel</button></form>`;

export const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;

export async function startProvider() {
  const key = newKey();
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://localhost:${server.address().port}`;
  const self = {
    issuer,
    key,
    isDown: false,
    /** The path of each request. */
    asked: [],
    /** The body of each answer of the token endpoint. */
    issued: [],

    config: {
      issuer,
      name: "Example",
      client_id: "stepwell",
      client_secret: CLIENT_SECRET,
      scopes: ["email", "groups"],
      audience: AUDIENCE,
      rules: [
        { when: { client_id: "deployer" }, id: "deploy-job", role: "operator" },
        { when: { groups: "staff" }, role: "user" },
        { when: { groups: "finance" }, labels: { team: "finance" } },
      ],
    },

    /** Ada's access token, with these claims changed. */
    jwt: (claims = {}, { signer = key, alg = "RS256" } = {}) =>
      new SignJWT({ iss: issuer, aud: AUDIENCE, exp: Math.floor(Date.now() / 1000) + 600, ...PEOPLE.ada, ...claims })
        .setProtectedHeader({ alg, kid: "one" })
        .sign(signer),

    /** It answers once it knows the gateway's address. */
    admit(gateway) {
      const provider = new Provider(issuer, {
        clients: [
          { client_id: "stepwell", redirect_uris: [`${gateway}/console/oidc/callback`] },
          { client_id: "deployer", grant_types: ["client_credentials"], response_types: [] },
        ].map((client) => ({ ...client, client_secret: CLIENT_SECRET })),
        jwks: { keys: [{ ...key.export({ format: "jwk" }), kid: "one" }] },
        cookies: { keys: ["for the provider's own cookies"] },
        claims: { email: ["email", "email_verified"], groups: ["groups"] },
        pkce: { required: () => true },
        ttl: Object.fromEntries(
          ["AccessToken", "ClientCredentials", "Grant", "IdToken", "Interaction", "Session"].map((name) => [name, 600]),
        ),
        features: {
          devInteractions: { enabled: false },
          clientCredentials: { enabled: true },
          resourceIndicators: { getResourceServerInfo: () => ({ scope: "", accessTokenFormat: "jwt" }) },
        },
        findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE[sub] }) }),
      });
      provider.on("grant.success", ({ body }) => self.issued.push(body));
      const answer = provider.callback();
      server.on("request", async (request, response) => {
        const { pathname, searchParams: form } = new URL(request.url, issuer);
        self.asked.push(pathname);
        if (self.isDown) return response.destroy();
        if (!pathname.startsWith("/interaction/")) return answer(request, response);
        if (!form.size) return response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
        if (form.has("cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
        const accountId = form.get("account");
        const grant = new provider.Grant({ accountId, clientId: "stepwell" });
        grant.addOIDCScope("openid email groups");
        const result = { login: { accountId }, consent: { grantId: await grant.save() } };
        await provider.interactionFinished(request, response, result);
      });
    },

    close() {
      server.closeAllConnections();
      return once(server.close(), "close");
    },
  };
  return self;
}
