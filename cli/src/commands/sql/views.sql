CREATE VIEW history AS FROM read_ndjson(getvariable('history_files'), columns = {
  task_id: 'VARCHAR', type: 'VARCHAR', iteration: 'INTEGER', timestamp: 'TIMESTAMP',
  approach: 'VARCHAR', result: 'VARCHAR', reason: 'VARCHAR', artifacts: 'VARCHAR[]',
  metadata: 'STRUCT(tools_used VARCHAR[], files_modified VARCHAR[], tokens_used BIGINT,
    error_type VARCHAR, approach VARCHAR, strategy_tags VARCHAR[], discoveries VARCHAR[],
    claimed_result VARCHAR, protected_changed VARCHAR[])',
  is_complete: 'BOOLEAN',
  evaluations: 'STRUCT(criterion VARCHAR, is_met BOOLEAN, evidence VARCHAR, confidence DOUBLE,
    evaluation_method VARCHAR)[]',
  overall_reason: 'VARCHAR', suggested_next_action: 'VARCHAR',
  status: 'VARCHAR', iterations_used: 'INTEGER', final_judgment: 'JSON', history_path: 'VARCHAR',
  error_message: 'VARCHAR'
});

CREATE VIEW summaries AS
  SELECT task_id, iteration, timestamp, approach, result, reason, artifacts, metadata.* EXCLUDE (approach)
  FROM history WHERE type = 'summary';

CREATE VIEW judgments AS
  SELECT task_id, iteration, timestamp, is_complete, overall_reason, suggested_next_action
  FROM history WHERE type = 'judgment';

CREATE VIEW evaluations AS
  SELECT task_id, iteration, unnest(evaluations, recursive := true)
  FROM history WHERE type = 'judgment';

CREATE VIEW results AS
  SELECT task_id, timestamp, status, iterations_used, reason
  FROM history WHERE type = 'final_result';

CREATE VIEW knowledge AS FROM read_ndjson(getvariable('knowledge_files'), columns = {
  task_id: 'VARCHAR', iteration: 'INTEGER', type: 'VARCHAR', category: 'VARCHAR',
  content: 'VARCHAR', confidence: 'VARCHAR', example_file: 'VARCHAR', source_task: 'VARCHAR'
});

CREATE VIEW messages AS
  SELECT seq, id, threadId AS thread_id, orderId AS order_id, "from" AS sender, "to" AS recipient,
    title, body, createdAt AS created_at, discarded
  FROM read_ndjson(getvariable('messages_files'), columns = {
    seq: 'BIGINT', id: 'VARCHAR', threadId: 'VARCHAR', orderId: 'BIGINT', "from": 'VARCHAR',
    "to": 'VARCHAR', title: 'VARCHAR', body: 'VARCHAR', createdAt: 'TIMESTAMP', discarded: 'BOOLEAN'
  });

CREATE VIEW turns AS
  SELECT id, threadId AS thread_id, orderId AS order_id, agentId AS agent_id, provider, model,
    outcome, failure.kind AS error_type, startedAt AS started_at, endedAt AS ended_at,
    usage.inputTokens AS input_tokens, usage.cachedInputTokens AS cached_input_tokens,
    usage.outputTokens AS output_tokens, usage.costUsd AS cost_usd, usage.durationMs AS duration_ms
  FROM read_ndjson(getvariable('turns_files'), columns = {
    id: 'BIGINT', threadId: 'VARCHAR', orderId: 'BIGINT', agentId: 'VARCHAR', provider: 'VARCHAR',
    model: 'VARCHAR', outcome: 'VARCHAR', failure: 'STRUCT(kind VARCHAR)', startedAt: 'TIMESTAMP',
    endedAt: 'TIMESTAMP',
    usage: 'STRUCT(inputTokens BIGINT, cachedInputTokens BIGINT, outputTokens BIGINT, costUsd DOUBLE,
      durationMs BIGINT)'
  });
