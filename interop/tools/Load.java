import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.List;

/** Loads accounts.tsv with executeBatch. Arguments: a JDBC URL, and optionally "autocommit". */
public final class Load {
  private Load() {}

  /** Runs the load. */
  public static void main(String[] args) throws Exception {
    List<String[]> rows =
        Files.readAllLines(Path.of("accounts.tsv")).stream().map(s -> s.split("\t")).toList();
    try (Connection conn =
        DriverManager.getConnection(args[0], "loader", System.getenv("PGPASSWORD"))) {
      if (args.length > 1) {
        insert(conn, rows);
        return;
      }
      conn.setAutoCommit(false);
      insert(conn, rows);
      conn.commit();
    }
  }

  private static void insert(Connection conn, List<String[]> rows) throws SQLException {
    try (PreparedStatement insert = conn.prepareStatement(
        "INSERT INTO account (accountnumber, name, revenue, lastonholdtime) VALUES (?, ?, ?, ?)")) {
      for (String[] row : rows) {
        insert.setString(1, row[0]);
        insert.setString(2, row[1]);
        insert.setBigDecimal(3, new BigDecimal(row[2]));
        insert.setObject(4, OffsetDateTime.parse(row[3]));
        insert.addBatch();
      }
      insert.executeBatch();
    }
  }
}
