<?xml version="1.0" encoding="UTF-8"?>
<!-- Lets Maven fetch japicmp and its libraries for test_java_api.py. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.boltmem</groupId>
  <artifactId>compatibility-tools</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>com.github.siom79.japicmp</groupId>
      <artifactId>japicmp</artifactId>
      <version>0.27.0</version>
    </dependency>
  </dependencies>
</project>
