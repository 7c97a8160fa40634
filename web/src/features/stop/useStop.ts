import { useMutation } from "@tanstack/react-query";
import { answer, api } from "@/api/client";
import type { StopScope } from "@/api/types";

export function useStop(body: StopScope) {
  return useMutation({ mutationFn: () => answer(api.POST("/api/stop", { body })) });
}
