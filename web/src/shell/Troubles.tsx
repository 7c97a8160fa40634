import { useQuery } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { answer, api } from "@/api/client";
import css from "./shell.module.css";

const POLL_MS = 5_000;

/** A band for each service that runs but cannot do its work, as on a full disk. */
export function Troubles() {
  const { data } = useQuery({
    queryKey: ["status"],
    queryFn: async () => (await answer(api.GET("/api/status"))).services,
    select: (services) =>
      services.flatMap(({ name, problem }) => (problem ? `${name}: ${problem}` : [])),
    refetchInterval: POLL_MS,
  });
  return [...new Set(data)].map((trouble) => (
    <p key={trouble} role="alert" className={css.outage}>
      <TriangleAlert />
      {trouble}
    </p>
  ));
}
