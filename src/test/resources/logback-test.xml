<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <appender name="kept" class="dev.boltmem.testing.LoggedEvents"/>
  <root level="INFO">
    <appender-ref ref="console"/>
    <appender-ref ref="kept"/>
  </root>
</configuration>
