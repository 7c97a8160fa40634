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
export type Criterion = Schemas["Criterion"];
export type Iteration = Schemas["Iteration"];
export type NewTask = Schemas["NewTask"];
export type Task = Schemas["Task"];
export type Verdict = Schemas["Verdict"];
export type Channel = Schemas["Channel"];
export type Origin = Schemas["Origin"];
export type Applied = Schemas["Applied"];
export type ChangedFile = Schemas["ChangedFile"];
export type Changes = Schemas["Changes"];
