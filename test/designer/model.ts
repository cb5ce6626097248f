/** A model over HTTP that writes workflows. It answers with the drafts that a test has scripted for the description. */
import { LLMock } from "@copilotkit/aimock";

export const fenced = (yaml) => `Here it is:\n\n\`\`\`yaml\n${yaml}\`\`\`\nEnjoy.`;

export const SOUND = `name: ticking
steps:
  # Every hour is a guess.
  tick: {kind: schedule, every: 1h}
  done: {kind: finish, depends_on: tick, output: tock}
`;
export const FAULTY = SOUND.replace("kind: finish", "kind: finnish");

export async function startWriter() {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  const scripts = new Map();
  const asked = [];
  mock.on({ predicate: () => true }, async ({ messages }) => {
    const description = messages.find(({ role }) => role === "user").content;
    const drafts = scripts.get(description);
    asked.push({ description, messages });
    const draft = drafts[messages.filter(({ role }) => role === "assistant").length] ?? drafts.at(-1);
    return { content: await draft };
  });
  await mock.start();
  return {
    intelligence: { endpoints: `${mock.url}/v1`, model: "writer" },
    /** A draft that is a promise keeps the model thinking. */
    script(description, ...drafts) {
      scripts.set(description, drafts);
      return description;
    },
    requestsFor: (description) => asked.filter((one) => one.description === description).map((one) => one.messages),
    stop: () => mock.stop(),
  };
}

/** A draft, and the function that lets it go. */
export function withheld(draft) {
  let release = () => {};
  const promise = new Promise((resolve) => {
    release = () => resolve(draft);
  });
  return [promise, release];
}
