FROM node:24-slim AS build
WORKDIR /app
COPY . .
# Restate has a container of its own, so the embedded server is left out.
RUN npm ci && npm prune --omit=dev --omit=optional --ignore-scripts

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json /app/restate.toml ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/examples/starter examples/starter
USER node
EXPOSE 7410 9080
ENTRYPOINT ["node", "dist/bin/stepwell.js"]
CMD ["serve", "--config", "/etc/stepwell/deploy/stepwell.yaml", "--host", "0.0.0.0"]
