import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** An HTTP server on loopback that counts who connects. */
export async function serve(listener: RequestListener = (_, response) => response.end()) {
  let connections = 0;
  const server = createServer(listener).on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    connections: () => connections,
  };
}
