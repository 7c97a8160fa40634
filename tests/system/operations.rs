//! Running shogun for real: grpcurl, gRPC-Web, traces, metrics, logs and backups.

mod backup;
mod clients;
mod metrics;
mod traces;
