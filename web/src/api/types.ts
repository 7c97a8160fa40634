import type { components } from "./schema";

type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type AgentState = Schemas["AgentState"];
export type Frame = Schemas["Frame"];
export type Message = Schemas["Message"];
export type Order = Schemas["Order"];
export type OrderStatus = Schemas["OrderStatus"];
export type OutputItem = Schemas["OutputItem"];
export type StopScope = Schemas["StopScope"];
export type Thread = Schemas["Thread"];
export type Turn = Schemas["Turn"];
export type TurnOutcome = Schemas["TurnOutcome"];
export type Usage = Schemas["Usage"];
