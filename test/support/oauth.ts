/** A token endpoint and an API behind it, on a `Remote`. */
export const CLIENT = { id: "flows app", secret: "client/secret+9c1e:x" };

/** Tokens are `<prefix>-token-<n>`, and `valid` holds those that the API takes. `more` goes into each grant. */
export function oauthOn(remote, prefix, more = {}) {
  const valid = new Set();
  const grants = () => remote.callsTo(`/${prefix}/token`);
  const tokenUrl = remote.on(`/${prefix}/token`, (response, { headers, raw }) => {
    const form = new URLSearchParams(raw);
    const basic = headers.authorization && atob(headers.authorization.slice("Basic ".length));
    const [id, secret] = basic
      ? basic.split(":").map(decodeURIComponent)
      : [form.get("client_id"), form.get("client_secret")];
    if (id !== CLIENT.id || secret !== CLIENT.secret || form.get("grant_type") !== "client_credentials")
      return response
        .writeHead(401)
        .end(JSON.stringify({ error: "invalid_client", error_description: `not ${secret}` }));
    const token = `${prefix}-token-${grants().length}`;
    valid.add(token);
    response.end(JSON.stringify({ access_token: token, token_type: "Bearer", ...more }));
  });
  // As a careless server would, it repeats the token.
  remote.on(`/${prefix}/api/me`, (response, { headers: { authorization = "" } }) =>
    response.writeHead(valid.has(authorization.slice("Bearer ".length)) ? 200 : 401).end(authorization),
  );
  const connector = {
    base_url: `${remote.url}/${prefix}/api`,
    allow_private: true,
    auth: { oauth2: { token_url: tokenUrl, client_id: CLIENT.id, client_secret: "{{secret:CLIENT_SECRET}}" } },
  };
  return { connector, valid, grants, uses: () => remote.callsTo(`/${prefix}/api/me`) };
}
