import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.Instant;

/** Writes a value of each type, and prints what comes back. The argument is a JDBC URL. */
public final class Types {
  private static final String COLUMNS =
      "new_name, new_bigint, new_decimal, new_boolean, new_date, new_datetime";

  private Types() {}

  /** Runs the round trips. */
  public static void main(String[] args) throws Exception {
    try (Connection conn =
        DriverManager.getConnection(args[0], "loader", System.getenv("PGPASSWORD"))) {
      if (!conn.isValid(10)
          || conn.getTransactionIsolation() != Connection.TRANSACTION_READ_COMMITTED) {
        throw new IllegalStateException("the connection is not as a pool expects");
      }
      PreparedStatement insert = conn.prepareStatement(
          "INSERT INTO new_sample (" + COLUMNS + ") VALUES (?, ?, ?, ?, ?, ?)",
          new String[] {"new_sampleid"});
      PreparedStatement select =
          conn.prepareStatement("SELECT " + COLUMNS + " FROM new_sample WHERE new_sampleid = ?");
      // From a statement's fifth run on, JDBC moves from text to binary.
      for (int run = 0; run < 7; run++) {
        insert.setString(1, "007");
        insert.setLong(2, 9007199254740993L);
        insert.setBigDecimal(3, new BigDecimal("12345678.0123456789"));
        insert.setBoolean(4, true);
        insert.setDate(5, Date.valueOf("2026-01-31"));
        insert.setTimestamp(6, Timestamp.from(Instant.parse("2026-01-31T23:30:05Z")));
        insert.executeUpdate();
        ResultSet key = insert.getGeneratedKeys();
        key.next();
        select.setString(1, key.getString(1));
        ResultSet row = select.executeQuery();
        row.next();
        System.out.printf("%s|%s|%s|%s|%s|%s%n", row.getObject(1), row.getObject(2),
            row.getObject(3), row.getObject(4), row.getObject(5), row.getTimestamp(6).toInstant());
      }

      try {
        conn.getMetaData().getTables(null, null, "%", null);
      } catch (SQLException e) {
        System.out.println(e.getSQLState() + " " + e.getMessage().contains("information_schema"));
      }

      conn.setAutoCommit(false);
      PreparedStatement columns = conn.prepareStatement(
          "SELECT column_name, data_type FROM information_schema.columns"
              + " WHERE table_schema = ? AND table_name = ?");
      columns.setString(1, conn.getSchema());
      columns.setString(2, "account");
      columns.setFetchSize(3);
      for (ResultSet column = columns.executeQuery(); column.next(); ) {
        if (column.getString(1).equals("name")) {
          System.out.println("name " + column.getString(2));
        }
      }
      conn.commit();
    }
  }
}
