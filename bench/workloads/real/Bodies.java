import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Compiled code on a pool of threads, garbage, and faults that the JVM handles itself. */
public class Bodies {
    record Body(double x, double y, double z) {}

    static double potential(List<Body> bodies, Body at) {
        double sum = 0;
        for (Body other : bodies) {
            double x = at.x - other.x, y = at.y - other.y, z = at.z - other.z;
            sum += 1 / Math.sqrt(x * x + y * y + z * z + 0.01);
        }
        return sum;
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        long energy = 0;
        for (int step = 0; step < 40; step++) {
            List<Body> bodies = new ArrayList<>();
            for (int i = 0; i < 200_000; i++)
                bodies.add(new Body(Math.sin(i + step), Math.cos(i), i * 1e-5));
            energy += IntStream.range(0, 60).parallel()
                          .mapToLong(i -> (long) potential(bodies, bodies.get(i))).sum();
        }
        System.out.println("energy " + energy);
        try {
            descend(0);
        } catch (StackOverflowError error) {
            System.out.println("overflow caught");
        }
    }
}
