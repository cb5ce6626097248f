/** The Restate SDK needs `Promise.withResolvers`, which Node 20 lacks. */
if (!("withResolvers" in Promise)) {
  Object.assign(Promise, {
    withResolvers(): object {
      const resolvers = {};
      const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
      return Object.assign(resolvers, { promise });
    },
  });
}
