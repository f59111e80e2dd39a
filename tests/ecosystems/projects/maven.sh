# A project with one module, whose every repository is mirrored by Debian's.
debian=/usr/share/maven-repo
mkdir -p shop/src/main/java shop/src/test/java ~/.m2
ln -s $debian "$REGISTRY"
echo target >.gitignore
cat >~/.m2/settings.xml <<END
<settings><mirrors>
  <mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://$REGISTRY</url></mirror>
</mirrors></settings>
END

plugin() {
  version=$(ls $debian/org/apache/maven/plugins/maven-$1-plugin | sort -V | tail -n 1)
  echo "<plugin><artifactId>maven-$1-plugin</artifactId><version>$version</version></plugin>"
}
cat >pom.xml <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>parent</artifactId><version>1.0</version><packaging>pom</packaging>
  <modules><module>shop</module></modules>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
  </properties>
  <build><plugins>$(plugin resources)$(plugin compiler)$(plugin surefire)</plugins></build>
</project>
END
cat >shop/pom.xml <<'END'
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent><groupId>test</groupId><artifactId>parent</artifactId><version>1.0</version></parent>
  <artifactId>shop</artifactId>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
  </dependencies>
</project>
END
echo 'class Shop { static int ANSWER = 0; }' >shop/src/main/java/Shop.java
cat >shop/src/test/java/ShopTest.java <<'END'
public class ShopTest {
    @org.junit.Test
    public void answer() {
        System.out.println("answer is " + Shop.ANSWER);
        org.junit.Assert.assertEquals(42, Shop.ANSWER);
    }
}
END
