import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { UsageLine } from "@/features/usage/UsageLine";
import { Moment } from "@/ui/clock";
import { Problem } from "@/ui/Placeholder";
import { Section, Sheet } from "@/ui/Sheet";
import { taskPath, tasksQuery } from "./queries";
import { TaskBadge } from "./TaskBadge";
import { TaskForm } from "./TaskForm";
import css from "./tasks.module.css";
import { useTaskWords } from "./words";

export default function TasksPage() {
  const words = useTaskWords();
  const { data: tasks = [], error } = useQuery({ ...tasksQuery, staleTime: 0 });
  return (
    <Sheet title={words.tasks} lead={words.lead}>
      <Section title={words.newTask}>
        <TaskForm />
      </Section>
      <Problem error={error} />
      {tasks.length > 0 && (
        <Section title={words.earlier}>
          <ul className={css.list}>
            {tasks.map((task) => (
              <li key={task.id}>
                <Link href={taskPath(task.id)}>
                  <b className="truncate">{task.task}</b>
                  <span className="note">
                    <TaskBadge task={task} />
                    <span>{words.progress(task.iteration, task.maxIterations)}</span>
                    <UsageLine usage={task.usage} />
                    <Moment at={task.updatedAt} />
                  </span>
                </Link>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </Sheet>
  );
}
