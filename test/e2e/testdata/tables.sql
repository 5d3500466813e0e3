-- Tables.java in SQL, with a table in one of Hive's own formats.
create table ${spark.test.table} stored as textfile as select id from range(100);
select concat('@', name, ' ', regexp_replace(base64(nvl(value, 'null')), '[\r\n]', '')) from (
  select 'application' as name, '${spark.app.id}' as value
  union all select 'sum', string(sum(id)) from ${spark.test.table}
  union all select 'driver-SPARK_PUBLIC_DNS', '${env:SPARK_PUBLIC_DNS}'
  union all select 'executor-SPARK_PUBLIC_DNS', reflect('java.lang.System', 'getenv', 'SPARK_PUBLIC_DNS') from range(1)
  union all select 'executor-CLASSPATH', reflect('java.lang.System', 'getenv', 'CLASSPATH') from range(1)
);
