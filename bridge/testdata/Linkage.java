import java.io.DataInputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Usage: Linkage JAR. Prints each method that the jar calls, or must implement, and that does not fit the Spark on
 * the class path; then how many calls it checked. The JVM itself would tell only when the line runs.
 */
public final class Linkage {
  private static final ClassLoader LOADER = Linkage.class.getClassLoader();

  public static void main(String[] arguments) throws Exception {
    int checked = 0;
    try (ZipFile jar = new ZipFile(arguments[0])) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        Class<?> caller = load(entry.getName().replace(".class", ""));
        for (Method method : caller.getMethods()) {
          if (Modifier.isAbstract(method.getModifiers()) && !Modifier.isAbstract(caller.getModifiers())) {
            System.out.println(caller.getName() + " does not implement " + method);
          }
        }
        for (String[] call : calls(new DataInputStream(jar.getInputStream(entry)))) {
          checked++;
          if (!exists(load(call[0]), call[1], call[2])) {
            System.out.println(caller.getName() + " calls " + String.join(" ", call));
          }
        }
      }
    }
    System.out.println("checked " + checked);
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name.replace('/', '.'), false, LOADER);
  }

  private static boolean exists(Class<?> owner, String name, String descriptor) {
    if (owner.isArray() || owner.getName().startsWith("java.")) {
      return true; // javac's --release has checked these.
    }
    MethodType type = MethodType.fromMethodDescriptorString(descriptor, LOADER);
    // The jar's own classes may inherit from Spark's, and only they may be called where they are not public.
    for (; isOwn(owner); owner = owner.getSuperclass()) {
      if (name.equals("<init>") || Arrays.stream(owner.getDeclaredMethods()).anyMatch(m -> matches(m, name, type))) {
        return true;
      }
      if (Arrays.stream(owner.getInterfaces()).anyMatch(face -> resolves(face, name, type))) {
        return true;
      }
    }
    return resolves(owner, name, type);
  }

  private static boolean isOwn(Class<?> type) {
    return LOADER.getResource(type.getName().replace('.', '/') + ".class").getPath().contains("/bridge.jar!");
  }

  private static boolean matches(Method method, String name, MethodType type) {
    return method.getName().equals(name)
        && MethodType.methodType(method.getReturnType(), method.getParameterTypes()).equals(type);
  }

  /** Looks up one method, as the JVM does. Listing them all would need the classes of every signature. */
  private static boolean resolves(Class<?> owner, String name, MethodType type) {
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    try {
      if (name.equals("<init>")) {
        return lookup.findConstructor(owner, type) != null;
      }
      try {
        return lookup.findVirtual(owner, name, type) != null;
      } catch (IllegalAccessException perhapsStatic) {
        return lookup.findStatic(owner, name, type) != null;
      }
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }

  /** Returns owner, name and descriptor of the methods in a class file's constant pool (JVM specification, 4.4). */
  private static List<String[]> calls(DataInputStream in) throws IOException {
    in.readLong();
    int size = in.readUnsignedShort();
    String[] text = new String[size];
    int[] first = new int[size];
    int[] second = new int[size];
    List<Integer> methods = new ArrayList<>();
    for (int i = 1; i < size; i++) {
      int tag = in.readUnsignedByte();
      if (tag == 1) {
        text[i] = in.readUTF();
      } else if (tag == 5 || tag == 6) {
        in.readLong();
        i++;
      } else {
        first[i] = tag == 15 ? in.readUnsignedByte() : in.readUnsignedShort();
        second[i] = tag == 7 || tag == 8 || tag == 16 ? 0 : in.readUnsignedShort();
      }
      if (tag == 10 || tag == 11) {
        methods.add(i);
      }
    }
    List<String[]> calls = new ArrayList<>();
    for (int i : methods) {
      calls.add(new String[] {text[first[first[i]]], text[first[second[i]]], text[second[second[i]]]});
    }
    return calls;
  }
}
