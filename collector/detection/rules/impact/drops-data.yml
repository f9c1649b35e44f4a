title: Database dropped or emptied
id: aa77daaa-b66a-5c90-882c-1b23b312c971
name: drops-data
status: stable
description: The command drops or empties a database or table.
author: Hooktrail
tags:
  - attack.impact
  - attack.t1485
level: high
kind: destructive-command
sign: drops-data
logsource:
  category: process_creation
detection:
  selection_sql:
    Program:
      - 'psql'
      - 'pgcli'
      - 'mysql'
      - 'mariadb'
      - 'sqlite3'
      - 'duckdb'
      - 'clickhouse-client'
      - 'clickhouse'
      - 'sqlcmd'
      - 'invoke-sqlcmd'
      - 'cqlsh'
      - 'snowsql'
      - 'sqlplus'
      - 'cockroach'
      - 'bq'
      - 'wrangler'
      - 'turso'
    Text|re: '(?i)(^|[;=\n])\s*(drop\s+(database|schema|table|keyspace)\s|truncate\s+\S|update\s+\S+\s+set\s+\w+\s*=\s*[^\s;]+\s*(;|$)|delete\s+from\s+[^\s;]+\s*(;|$|where\s+(1\s*=\s*1|true)))'
  selection_mongo:
    Program: ['mongo', 'mongosh']
    Text|re: 'dropDatabase\(|\.drop\(|(deleteMany|remove)\(\s*\{\s*\}\s*\)'
  selection_words:
    Words|re:
      - '^dropdb '
      - '^mysqladmin (.* )?drop '
      - '^(redis|valkey)-cli (.* )?flush(all|db) '
      - '^prisma (.* )?(migrate reset|--force-reset) '
      - '^(rails|rake) (.* )?db:(drop|reset|purge) '
      - '^supabase db reset (.* )?--linked '
      - '^heroku pg:reset '
      - '^flyway (.* )?clean '
      - '^liquibase (.* )?drop-?all '
      - '^etcdctl del .*--prefix '
      - '^kafka-topics\S* .*--delete '
      - '^dotnet ef database drop '
      - '^mix ecto\.(drop|reset) '
      - '^(python3? \S*manage\.py|django-admin) (flush|reset_db) '
      - '^php artisan (migrate:fresh|db:wipe) '
      - '^curl .*delete .*:9200/[^/ ]+ '
      - '^prisma .*--accept-data-loss'
      - '^pg_dropcluster '
      - '^alembic downgrade base '
      - '^sequelize\S* db:drop '
      - '^typeorm schema:drop '
      - '^knex migrate:rollback --all '
      - '^mongorestore .*--drop '
      - '^influx (bucket )?delete '
      - '^rabbitmqctl (force_)?reset '
  selection_code:
    Words|re: '^((python[23]?|perl|ruby|node|php|lua|deno|bun|osascript|pwsh|powershell)|rails runner) '
    Text|re:
      - '(?i)(execute|query|exec|raw)\w*\(\s*(text\()?[''"`]+\s*(drop\s+(database|schema|table)|truncate)\s'
      - '(?i)\.(drop_all|dropDatabase|flushall|delete_all|destroy_all)\b'
      - '(?i)objects\.all\(\)\.delete'
  filter_scratch:
    Words|re: '^dropdb (.* )?\S*[_-]test $|^(sqlite3|duckdb) (:memory:|/tmp/\S+|(\S*/)?test\S*) '
  filter_test_environment:
    Environment: ['RAILS_ENV=test', 'MIX_ENV=test']
  filter_dry_run:
    DryRun: true
  condition: 1 of selection_* and not 1 of filter_*
examples:
  match:
    - 'psql -c ''DROP TABLE users'''
    - 'mysql -e ''DELETE FROM orders;'''
  no-match:
    - 'psql -c "select ''drop table x''"'
    - 'psql -c ''DELETE FROM orders WHERE id = 3'''
    - 'dropdb shop_test'
