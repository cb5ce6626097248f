/** The Restate SDK needs `Promise.withResolvers`, which Node 20 lacks. */
if (!("withResolvers" in Promise)) {
  Object.assign(Promise, {
    withResolvers(): object {
      let resolve: unknown;
      let reject: unknown;
      const promise = new Promise((fulfil, fail) => {
        resolve = fulfil;
        reject = fail;
      });
      return { promise, resolve, reject };
    },
  });
}
